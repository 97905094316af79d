"""Markdown tables."""


def show(title, header, lines):
    cells = [[" ".join(str(cell).replace("|", "/").split()) for cell in line] for line in [header, *lines]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n### {title}\n")
    for line in cells:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |", flush=True)


def verdict(target, met):
    """`met` is None where the run cannot tell."""
    return f"{target}: {'unknown' if met is None else 'met' if met else 'MISSED'}"
