"""`softdeep energy`."""

import math

import click

from softdeep.cli.terminal import json_option, print_json, print_table, showing_progress

_LABELS = {
    "lower_bound": "lower bound",
    "free_energy": "free energy F",
    "mean_field": "mean field F_MF",
    "hard_min": "hard minimum",
    "residual_energy": "residual energy E_res",
}


@click.command()
@click.argument("model")
@click.option("--at", "at", required=True, metavar="V", help="The visible point, as in 0,1,1/2.")
@json_option
def energy(model: str, at: str, as_json: bool) -> None:
    """Print the free energy and its bounds at a visible point.

    MODEL is a file or a built-in, as in 'softdeep count'.
    """
    from softdeep import regions
    from softdeep.cli.arguments import machine_from, point_from
    from softdeep.regions.scalars import format_number

    machine, v = machine_from(model), point_from(at, "--at")
    if len(v) != machine.n_visible:
        raise regions.InputError(
            f"--at needs a number for each visible unit, so {machine.n_visible}, got {len(v)}"
        )
    with showing_progress():
        bounds, state = regions.free_energy_bounds(machine, v), regions.hard_min_state(machine, v)
    values = {key: getattr(bounds, key) for key in _LABELS}
    exact = format_number(regions.energy(machine, v, state)) if machine.exact else None
    if as_json:
        finite = {key: x if math.isfinite(x) else None for key, x in values.items()}
        print_json(finite | {"hard_min_exact": exact, "state": state.tolist()})
        return
    texts = {key: f"{x:.12g}" for key, x in values.items()}
    if exact is not None:
        texts["hard_min"] += " (exact)" if exact == texts["hard_min"] else f" (exactly {exact})"
    rows = [(label, texts[key]) for key, label in _LABELS.items()]
    print_table([*rows, ("minimising state", "".join(map(str, state)) or "none")])
