"""A column of points, as WKT, WKB in hex or GeoJSON text. Shapely reads them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def point_coordinates(column: pa.ChunkedArray) -> pa.Array:
    """[longitude, latitude] of each, as text. What is no point stands for both, and is garbled."""
    import shapely  # slow to import, and seldom needed

    texts = pc.replace_substring_regex(column.combine_chunks(), r"^((?i:SRID)=\d+;|\\x|0x)", "")
    values = texts.to_numpy(zero_copy_only=False)
    shapes = np.full(len(texts), None, object)
    for start, read in (
        (r"^(?i:POINT)", shapely.from_wkt),
        (r"^0[01][[:xdigit:]]+$", shapely.from_wkb),
        (r"^\{", shapely.from_geojson),
    ):
        chosen = pc.match_substring_regex(texts, start).to_numpy(zero_copy_only=False)
        shapes[chosen] = read(values[chosen], on_invalid="ignore")
    is_point = shapely.get_type_id(shapes) == shapely.GeometryType.POINT
    shapes[shapely.is_empty(shapes)] = None
    lon, lat = (
        pc.if_else(is_point, pa.array(axis(shapes)).cast(pa.string()), texts)
        for axis in (shapely.get_x, shapely.get_y)
    )
    in_turn = np.arange(2 * len(texts)).reshape(2, -1).T.ravel()
    starts = np.arange(0, len(in_turn) + 1, 2, dtype=np.int32)
    return pa.ListArray.from_arrays(starts, pa.concat_arrays([lon, lat]).take(in_turn))
