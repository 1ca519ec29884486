"""Writes the files of the invented fire into agents/sample. It needs nothing but Python, and gives the same bytes each time."""

import json
import math
import random
import struct
import zlib
from pathlib import Path

OUT = Path(__file__).parent.parent / "agents/sample"
# In the open Pacific, so that it is nobody's forest.
WEST, NORTH, PIXEL, SIDE = -140.0, 44.0, 0.0004, 96
RANDOM = random.Random(2026)


def reach(angle: float) -> float:
    """How far the fire has spread in that direction, in pixels."""
    return 34 + 6 * math.sin(2 * angle + 1) + 4 * math.sin(5 * angle)


def dnbr(column: int, row: int) -> float:
    x, y = column + 0.5 - SIDE / 2, SIDE / 2 - row - 0.5
    inward = 1 - math.hypot(x, y) / reach(math.atan2(y, x))
    patches = 0.12 * math.sin(x / 5) * math.cos(y / 7) + RANDOM.gauss(0, 0.02)
    return 0.14 + 0.85 * inward + patches if inward > 0 else patches / 3


def geotiff(ratios: list[float]) -> bytes:
    """Two bands of Landsat 8 that have those burn ratios."""
    bands = [0.2 * (1 + sign * ratio) for ratio in ratios for sign in (1, -1)]
    pixels = zlib.compress(struct.pack(f"<{len(bands)}H", *(round((band + 0.2) / 0.00275) * 100 for band in bands)), 9)
    names = "".join(
        f'<Item name="DESCRIPTION" sample="{at}" role="description">{name}</Item>'
        for at, name in enumerate(["SR_B5", "SR_B7"])
    )
    shorts = {
        256: [SIDE],
        257: [SIDE],
        258: [16, 16],
        259: [8],
        262: [1],
        273: [8],
        277: [2],
        278: [SIDE],
        279: [len(pixels)],
        338: [0],
    }
    shorts[34735] = [1, 1, 0, 3, 1024, 0, 1, 2, 1025, 0, 1, 1, 2048, 0, 1, 4326]
    tags = {tag: (3, len(values), struct.pack(f"<{len(values)}H", *values)) for tag, values in shorts.items()}
    for tag, values in {33550: [PIXEL, PIXEL, 0], 33922: [0, 0, 0, WEST, NORTH, 0]}.items():
        tags[tag] = (12, len(values), struct.pack(f"<{len(values)}d", *values))
    for tag, text in {270: "Invented, and of no real fire", 42112: f"<GDALMetadata>{names}</GDALMetadata>"}.items():
        tags[tag] = (2, len(text) + 1, text.encode() + b"\0")
    body, directory = pixels, struct.pack("<H", len(tags))
    for tag, (kind, count, data) in sorted(tags.items()):
        body += b"\0" * (len(body) % 2)
        directory += struct.pack(
            "<HHI4s", tag, kind, count, data if len(data) <= 4 else struct.pack("<I", 8 + len(body))
        )
        body += data if len(data) > 4 else b""
    body += b"\0" * (len(body) % 2)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory + b"\0" * 4


def perimeter() -> str:
    def point(angle: float) -> list[float]:
        x, y = SIDE / 2 + reach(angle) * math.cos(angle), SIDE / 2 - reach(angle) * math.sin(angle)
        return [round(WEST + PIXEL * x, 5), round(NORTH - PIXEL * y, 5)]

    ring = [point(math.tau * (step % 48) / 48) for step in range(49)]
    properties = {"name": "Invented Ridge", "reported_acres": 1325}
    return (
        json.dumps(
            {"type": "Feature", "properties": properties, "geometry": {"type": "Polygon", "coordinates": [ring]}}
        )
        + "\n"
    )


def cruise() -> str:
    lines = ["plot,tree,species,dbh,height,defect_pct,status,baf,burn_severity,access"]
    for plot in range(1, 13):
        burn, access = RANDOM.choice(["high", "high", "moderate"]), RANDOM.choice(["good", "fair", "poor"])
        for tree in range(1, RANDOM.randint(4, 8)):
            species = RANDOM.choices(["PSME", "PIPO", "PICO", "ABLA", "PIFL2"], [8, 5, 4, 2, 1])[0]
            inches = RANDOM.uniform(9, 16 if species in ("PICO", "ABLA") else 26)
            feet, status = 22 + 3.4 * inches + RANDOM.gauss(0, 5), RANDOM.choices(["dead", "live"], [4, 1])[0]
            lines.append(
                f"{plot},{tree},{species},{inches:.1f},{feet:.0f},{RANDOM.choice([0, 0, 5, 10])},{status},20,{burn},{access}"
            )
    return "\n".join(lines) + "\n"


def pdf() -> bytes:
    lines = [
        "An invented recovery plan, for no real fire",
        "1.1 - Purpose",
        "This plan exists only to show how a PDF is read.",
        "1.2 - Salvage",
        "Dead trees are to be cut on 180 acres, and none within 100 feet of a stream.",
        "1.3 - Trails",
        "The bridge on Cinder Loop is to be rebuilt before that trail opens.",
    ]
    text = "BT /F 12 Tf 72 720 Td " + " 0 -28 Td ".join(f"({line}) Tj" for line in lines) + " ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        f"<< /Length {len(text)} >>\nstream\n{text}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def main() -> None:
    change = [dnbr(column, row) for row in range(SIDE) for column in range(SIDE)]
    (OUT / "invented-before.tif").write_bytes(geotiff([0.6] * len(change)))
    (OUT / "invented-after.tif").write_bytes(geotiff([0.6 - one for one in change]))
    (OUT / "invented-perimeter.geojson").write_text(perimeter())
    (OUT / "invented-cruise.csv").write_text(cruise())
    (OUT / "invented-plan.pdf").write_bytes(pdf())


if __name__ == "__main__":
    main()
