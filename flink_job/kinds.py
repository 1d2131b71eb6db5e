"""The word for an object's kind, from an AIS type code or from any other word for it."""

import re

UNKNOWN = "unknown"
NO_VESSELS = ("aircraft", "base_station", "beacon", "buoy", "net_marker")
MAX_KIND_BYTES = 40

# The codes from 1001 on are the US Coast Guard's. In its waters, 21 and 22 are towboats.
_CODES = {
    "aircraft": [1021],
    "anti_pollution": [54],
    "cargo": [*range(70, 80), 1003, 1004, 1016],
    "diving": [34],
    "dredger": [33],
    "fishing": [30, 1001, 1002],
    "high_speed": range(40, 50),
    "law_enforcement": [55],
    "medical": [58],
    "military": [35],
    "passenger": [*range(60, 70), *range(1012, 1016)],
    "pilot": [50],
    "pleasure": [37, 1019],
    "port_tender": [53],
    "rescue": [51],
    "sailing": [36],
    "tanker": [*range(80, 90), 1017, 1024],
    "tug": [21, 22, 31, 32, 52, 1023, 1025],
    "wing_in_ground": [20, *range(23, 30)],
    "other": [38, 39, 56, 57, 59, *range(90, 100), *range(1005, 1012), 1018, 1020, 1022],
}
_BY_CODE = {str(code): kind for kind, codes in _CODES.items() for code in codes}
AIS_KINDS = (*_CODES, *NO_VESSELS[1:])

# As the standard, the Danish Maritime Authority and common decoders spell them.
_SPELLINGS = {
    "": "unknown|undefined|not_available(_default)?|unspecified|n_?a|nan|null|none|0",
    "aircraft": "sar_(aircraft|airborne)",
    "anti_pollution": "anti_?pollution(_equipment)?",
    "buoy": "aton|aid_to_navigation|navigation_aid",
    "cargo": "cargo(_.*)?",
    "diving": "diving_?op(eration)?s",
    "dredger": "dredging(_?or_?underwater_?ops)?",
    "fishing": "fishing_(vessel|boat)",
    "high_speed": "hsc(_.*)?|high_?speed_?craft(_.*)?",
    "law_enforcement": "lawenforcement",
    "medical": "medical_?transport",
    "military": "military_?op(eration)?s",
    "other": r"other_?type(_.*)?|reserved|spare_\d|not_party_to_conflict",
    "passenger": "passenger(_.*)?",
    "pilot": "pilot_?(vessel|boat)",
    "pleasure": "pleasure_?craft",
    "port_tender": "porttender",
    "rescue": "sar|search_?and_?rescue(_?vessel)?",
    "sailing": "sailing_vessel",
    "tanker": "tanker(_.*)?",
    "tug": "towing(_.*)?|tug_?(boat|tow)",
    "wing_in_ground": "wig(_.*)?",
}


def kind_of(text: str) -> str:
    """In lower case, with `_` between words. Empty if the text says that it is not known."""
    if code := re.fullmatch(r"\s*0*(\d+)([.,]0+)?\s*", text):
        text = _BY_CODE.get(code[1], code[1])
    word = re.sub(r"[\W_]+", "_", text.casefold()).strip("_")
    for kind, pattern in _SPELLINGS.items():
        if re.fullmatch(pattern, word):
            return kind
    return word.encode()[:MAX_KIND_BYTES].decode(errors="ignore")
