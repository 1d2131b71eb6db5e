// The part of the address after "#" holds the time, the view and the selection.

function readAddress() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const time = Date.parse(given.time) / 1000, [zoom, lat, lon] = (given.map ?? "").split("/").map(Number);
  return {
    tab: given.view ?? "map",
    time: Number.isFinite(time) ? time : undefined,
    ahead: Math.max(0, Number(given.ahead) || 0),
    type: given.type ?? "connected",
    selection: given.select,
    object: given.object,
    sight: [zoom, lat, lon].every(Number.isFinite) && Math.abs(lat) <= 90 ? { zoom, centre: [lat, lon] } : undefined,
  };
}

function writeAddress({ tab, time, following, ahead, type, selection, object, fitting, outlook }) {
  const { zoom, centre } = outlook;
  const fields = {
    view: tab !== "map" && tab,
    time: !following && time !== undefined && iso(time).replace(".000", ""),
    ahead,
    type: type !== "connected" && type,
    map: !fitting && [zoom, ...centre.map((degrees) => degrees.toFixed(5))].join("/"),
    select: selection,
    object,
  };
  const text = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  // A frame in a notebook has no address of its own.
  if (/^(https?|file):/.test(location.href)) history.replaceState(null, "", `#${text}`.replace(/%(2F|3A)/g, decodeURIComponent));
}
