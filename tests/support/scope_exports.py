"""Writes tables in the layout of a TwinCAT Scope export."""


def format_scope_export(
    channels, separator="\t", decimal_mark=",", has_shared_time=False, symbols=None, sample_times=None, digits=9
):
    """`channels` maps each name to its samples. `symbols` and `sample_times` map names to their own properties."""
    symbols = {name: f"MAIN.{name}" for name in channels} | (symbols or {})
    sample_times = dict.fromkeys(channels, 10) | (sample_times or {})

    def join_cells(keys, cells):
        pairs = (cell for pair in zip(keys, cells) for cell in pair)
        return separator.join([keys[0], *cells] if has_shared_time else pairs)

    def format_sample(name, row):
        if row >= len(channels[name]):
            return " ", " "
        text = f"{channels[name][row]:.{digits}g}".replace(".", decimal_mark).replace("nan", "NaN")
        return str(row * sample_times[name]), text

    lines = [f"Name{separator}Project", f"File{separator}D:\\run.csv"]
    lines += [f"{side}time of export{separator}134145000000000000" for side in ("Start", "End")] + ["", ""]
    for key, cells in {
        "Name": list(channels),
        "SymbolComment": [""] * len(channels),
        "Data-Type": ["REAL32"] * len(channels),
        "SampleTime[ms]": [str(sample_times[name]) for name in channels],
        "SymbolName": [symbols[name] for name in channels],
    }.items():
        lines.append(join_cells([key] * len(channels), cells))
    lines.append("")
    for row in range(max(map(len, channels.values()))):
        lines.append(join_cells(*zip(*(format_sample(name, row) for name in channels))))
    return "\r\n".join([*lines, "EOF", ""])
