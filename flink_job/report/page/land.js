// Land and water, from the square patches of `land.py`.

const LEAST_PATCH_PIXELS = 250; // across; at a smaller size, a coarser patch looks the same
const mercator = (lat) => -(180 / Math.PI) * Math.asinh(Math.tan((Math.max(-85.06, Math.min(85.06, lat)) * Math.PI) / 180));

class Land extends EventTarget {
  #patches = new Map(); // by "side/west/south"; null while the server is asked

  async open() {
    if (!ABOUT.live) (await unpacked("land").json()).forEach((patch) => this.#add(patch));
  }

  #add(patch) {
    this.#patches.set(`${patch.side}/${patch.west}/${patch.south}`, patch);
    this.dispatchEvent(new Event("change"));
  }

  #patch(side, west, south) {
    const name = `${side}/${wrapped(west)}/${south}`;
    if (ABOUT.live && !this.#patches.has(name)) {
      this.#patches.set(name, null);
      fetch(`land/${name}`).then((response) => response.json()).then((patch) => this.#add(patch))
        .catch(() => this.#patches.delete(name));
    }
    return this.#patches.get(name);
  }

  /** In degrees from the patch's corner, since a path holds its points in single precision. */
  #path({ unit, south, rings }) {
    const path = new Path2D();
    for (const steps of rings) {
      for (let [k, x, y] = [0, 0, 0]; k < steps.length; k += 2) {
        path[k ? "lineTo" : "moveTo"](unit * (x += steps[k]), mercator(south + unit * (y += steps[k + 1])) - mercator(south));
      }
    }
    return path;
  }

  /** The patches in view, coarse ones first. Those are needed only where finer ones are missing. */
  #inView(bounds, scale) {
    const found = [];
    for (const side of [1, 10, 360].filter((each) => each === 360 || each * scale >= LEAST_PATCH_PIXELS)) {
      let whole = true;
      for (let west = Math.floor((bounds.getWest() + 180) / side) * side - 180; west < bounds.getEast(); west += side) {
        const first = Math.floor((Math.max(-90, bounds.getSouth()) + 90) / side) * side - 90;
        for (let south = first; south < Math.min(90, bounds.getNorth()); south += side) {
          const patch = this.#patch(side, west, south);
          patch ? found.unshift([patch, west]) : (whole = false);
        }
      }
      if (whole) break;
    }
    return found;
  }

  paint(pen, map) {
    const scale = (256 * 2 ** map.getZoom()) / 360; // pixels to a degree
    const pixel = (lat, lon) => map.project([lat, lon]).subtract(map.getPixelBounds().min);
    for (const [patch, west] of this.#inView(map.getBounds(), scale)) {
      const corner = pixel(patch.south, west), opposite = pixel(patch.south + patch.side, west + patch.side).round();
      pen.save();
      pen.beginPath();
      pen.rect(Math.round(corner.x), opposite.y, opposite.x - Math.round(corner.x), Math.round(corner.y) - opposite.y);
      pen.clip();
      pen.clearRect(0, 0, pen.canvas.width, pen.canvas.height);
      pen.transform(scale, 0, 0, scale, corner.x, corner.y);
      Object.assign(pen, { fillStyle: colour("land"), strokeStyle: colour("coast"), lineWidth: 0.8 / scale, lineJoin: "round" });
      pen.fill((patch.path ??= this.#path(patch)), "evenodd");
      pen.stroke(patch.path);
      pen.restore();
    }
  }
}
