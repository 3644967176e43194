"""Turns the rows that compare measures into a table, means and a chart."""
import math
import statistics
from html import escape

OURS = "gompio-"
DEFAULTS = ("romio", "ompio")
LEGEND = {"gompio-go": ("Go API", "#0072b2"), "gompio-mpich": ("libgompio.so under MPICH", "#e69f00"),
          "gompio-openmpi": ("libgompio.so under Open MPI", "#009e73")}


def ours(row):
    return [name for name in row["seconds"] if name.startswith(OURS)]


def speedup(row, name, among=None):
    """How many times faster than the fastest peer setting; None if no peer finished."""
    peers = [seconds for peer, seconds in row["seconds"].items()
             if seconds and not peer.startswith(OURS) and (among is None or peer in among)]
    return min(peers) / row["seconds"][name] if peers else None


def milliseconds(seconds):
    return f"{seconds * 1e3:.1f}" if seconds else "-"


def times(ratio):
    return f"{ratio:.2f}x" if ratio else "-"


def print_table(title, rows, markdown):
    """Prints each row as it arrives, and returns them all."""
    def show(cells):
        if markdown:
            print("| " + " | ".join(cells) + " |", flush=True)
        else:
            print(f"{cells[0]:17}" + "".join(f"{cell:>{width}}" for cell, width in zip(cells[1:], widths)), flush=True)

    print(f"{title}. Times in milliseconds; speed-ups are over the best peer setting.\n")
    seen = []
    for row in rows:
        if not seen:
            header = ["workload", "floor", *row["seconds"], *(name.removeprefix(OURS) + " speed-up" for name in ours(row))]
            widths = [max(len(cell), 6) + 2 for cell in header[1:]]
            show(header)
            if markdown:
                show(["---"] + ["---:"] * len(widths))
        show([f"{row['workload']} {row['direction']}", milliseconds(row["floor"]),
              *map(milliseconds, row["seconds"].values()), *(times(speedup(row, name)) for name in ours(row))])
        if row.get("pattern") and row["direction"] == "read" and not markdown:
            print("    " + row["pattern"], flush=True)
        seen.append(row)
    return seen


def mean_speedup(rows, name, among=None):
    ratios = [ratio for row in rows if (ratio := speedup(row, name, among))]
    return statistics.geometric_mean(ratios) if ratios else 0


def print_means(rows):
    """Returns the lowest geometric mean."""
    print()
    for name in ours(rows[0]):
        worst = min(rows, key=lambda row: speedup(row, name) or math.inf)
        losses = sum((speedup(row, name) or math.inf) < 0.9 for row in rows)
        print(f"- {name}: geometric mean {times(mean_speedup(rows, name))} the best peer setting, "
              f"{times(mean_speedup(rows, name, DEFAULTS))} the best default; "
              f"{losses} of {len(rows)} rows below 0.9x, worst {times(speedup(worst, name))} ({worst['workload']} {worst['direction']})")
    return min(mean_speedup(rows, name) for name in ours(rows[0]))


def chart(title, rows):
    """Draws bars on a logarithmic axis that start at 1x, so that a loss points left."""
    names = ours(rows[0])
    ratios = [1, 2] + [ratio for row in rows for name in names if (ratio := speedup(row, name))]
    low, high = math.floor(math.log2(min(ratios) / 1.2)), math.ceil(math.log2(max(ratios) * 1.1))
    left, right, width, bar = 140, 740, 780, 14 if len(names) == 1 else 10
    top, pitch = 62 + 18 * len(names), bar * len(names) + 7
    bottom = top + pitch * len(rows)

    def x_of(ratio):
        return left + (right - left) * (math.log2(ratio) - low) / (high - low)

    def text(x, y, words, anchor="start", size=12):
        return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}">{escape(words)}</text>'

    def box(x, y, w, h, colour):
        return f'<rect x="{x:.1f}" y="{y:.1f}" width="{w:.1f}" height="{h:.1f}" fill="{colour}"/>'

    parts = [box(0, 0, width, bottom + 26, "white"),
             text(12, 22, f"Speed-up over the best ROMIO or OMPIO setting ({title})", size=14)]
    for i, name in enumerate(names):
        label, colour = LEGEND[name]
        parts += [box(12, 34 + 18 * i, 11, 11, colour),
                  text(29, 44 + 18 * i, f"{label}: geometric mean {times(mean_speedup(rows, name))}")]
    parts += [box(0, top + pitch * i, width, pitch, "#f3f3f3") for i in range(len(rows)) if i // 2 % 2 == 0]
    for ratio in (2.0 ** power for power in range(low, high + 1)):
        parts += [box(x_of(ratio) - 0.5, top, 1, bottom - top, "#222" if ratio == 1 else "#ccc"),
                  *(text(x_of(ratio), y, f"{ratio:g}x", "middle") for y in (top - 6, bottom + 16))]
    for i, row in enumerate(rows):
        parts.append(text(left - 10, top + pitch * (i + 0.5) + 4, f"{row['workload']} {row['direction']}", "end"))
        for j, name in enumerate(names):
            if ratio := speedup(row, name):
                y, (start, end) = top + pitch * i + 4 + bar * j, sorted((x_of(1), x_of(ratio)))
                parts += [box(start, y, end - start, bar - 1, LEGEND[name][1]), text(end + 4, y + bar - 2, times(ratio), size=bar - 1)]
    return (f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 26}" width="{width}" '
            'font-family="sans-serif" fill="#222">\n' + "\n".join(parts) + "\n</svg>\n")
