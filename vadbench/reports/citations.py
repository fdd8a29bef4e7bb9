"""The BibTeX keys of the papers that tables name. A method whose reference is not known here has none."""

import re
from pathlib import Path

from vadbench.files import write_bytes

BIB_FILE = "vadbench.bib"
# By recipe, or by the method's name in published.csv.
KEYS = {
    **dict.fromkeys(["blur_memory", "blur_memory_flow", "blur_memory_vgg"], "lyu2024blur"),
    **dict.fromkeys(["mnad_pred", "mnad_recon"], "park2020mnad"),
    **dict.fromkeys(["zxvad", "zxvad_hmdb", "zxvad_ucf101", "zxvad_jester"], "aich2023zxvad"),
    "ai_vad": "reiss2022aivad",
    "ammc_net": "cai2021ammc",
    "deddnet": "zhong2022deddnet",
    "dlan_ac": "yang2022dlanac",
    "frame_pred": "liu2018framepred",
    "grid_inpaint": "tan2022repair",
    "lntra": "astrid2021lntra",
    "memae": "gong2019memae",
    "mpn": "lv2021mpn",
    "mulde": "micorek2024mulde",
    "pseudobound": "astrid2023pseudobound",
    "vec": "yu2020vec",
}
# By the `source` of published.csv.
SOURCE_KEYS = {
    "Lyu et al. arXiv 2409.17608": KEYS["blur_memory"],
    "Tan and He SPIE 12506": KEYS["grid_inpaint"],
    "Micorek et al. arXiv 2403.14497": KEYS["mulde"],
}


def bib_entries() -> dict[str, str]:
    text = Path(__file__).with_name(BIB_FILE).read_text(encoding="utf-8")
    return {entry[1]: entry[0] for entry in re.finditer(r"^@\w+\{(\w+),$.*?^\}\n", text, re.MULTILINE | re.DOTALL)}


def add_references(latex: str, folder: Path) -> None:
    """Append what the text cites to the folder's .bib. All tables share it, and what users wrote there stays."""
    path, entries = folder / BIB_FILE, bib_entries()
    held = path.read_bytes() if path.exists() else b""
    cited = dict.fromkeys(re.findall(r"\\cite\{(\w+)\}", latex))
    if lacking := [entries[key] for key in cited if not re.search(rb"[{(]\s*%s\s*," % key.encode(), held)]:
        write_bytes(path, b"\n".join(filter(None, [held, *map(str.encode, lacking)])))
