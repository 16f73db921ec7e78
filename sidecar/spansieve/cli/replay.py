"""`spansieve replay`, `dataset`, `judge` and `gate`."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spansieve.base.errors import UserError
from spansieve.cli.options import AsJson, ConfigFile, load, with_filters

if TYPE_CHECKING:
    from spansieve.replay import Changes

app = typer.Typer()
datasets = typer.Typer(
    help="Freeze runs as test cases that outlive retention.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(datasets, name="dataset")

# An endpoint that fails is neither a pass (0) nor a regression (1).
EXIT_ENDPOINT_FAILED = 2

Name = Annotated[str, typer.Argument(metavar="NAME")]
Model = Annotated[str, typer.Option(metavar="M", help="The candidate model.")]
BaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="An OpenAI-compatible API. Else OPENAI_BASE_URL, or OpenAI.")
]
SystemPrompt = Annotated[Path | None, typer.Option(metavar="FILE", help="In place of the recorded instructions.")]
Tools = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A JSON list of tool definitions, in place of the recorded ones.")
]
Repeat = Annotated[int, typer.Option(metavar="K", min=1, help="Tries for each step.")]
Timeout = Annotated[float, typer.Option(min=0.001, help="Seconds to wait for one answer.")]
PerMinute = Annotated[float | None, typer.Option(min=0.001, help="At most this many calls a minute.")]


def _changes(system_prompt: Path | None, tools: Path | None) -> "Changes":
    from spansieve.base.json_values import MalformedError, structure
    from spansieve.coalesce.fields import tool_definitions
    from spansieve.replay import Changes

    try:
        prompt, definitions = (path.read_text("utf-8-sig") if path else None for path in (system_prompt, tools))
        return Changes(
            prompt and prompt.strip(), None if definitions is None else structure(tool_definitions(definitions) or "[]")
        )
    except OSError as error:
        raise UserError(f"cannot read {error.filename}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError("save the prompt and the tools as UTF-8") from None
    except MalformedError:
        raise UserError(f"{tools} is not a JSON list of tool definitions") from None


def _tracked(items: Sequence[Any]) -> Iterable[Any]:
    from rich.console import Console
    from rich.progress import track

    return track(items, "", console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


@app.command()
def replay(
    trace_id: Annotated[str, typer.Argument(metavar="TRACE_ID")],
    model: Model,
    config: ConfigFile = None,
    base_url: BaseUrl = None,
    system_prompt: SystemPrompt = None,
    tools: Tools = None,
    step: Annotated[int | None, typer.Option(metavar="N", help="Only this model call, counted from 1.")] = None,
    repeat: Repeat = 1,
    follow: Annotated[
        bool, typer.Option("--follow", help="Let the candidate drive, on recorded tool results.")
    ] = False,
    timeout: Timeout = 60,
    per_minute: PerMinute = None,
    as_json: AsJson = False,
) -> None:
    """Give a run's recorded inputs to a candidate, and see whether it decides differently."""
    from spansieve import replay as api
    from spansieve.cli import printing

    changes, endpoint = (
        _changes(system_prompt, tools),
        api.Endpoint(model, base_url, timeout=timeout, per_minute=per_minute),
    )
    steps = api.replay(api.load_run(trace_id, config), endpoint, changes, step=step, repeat=repeat, follow=follow)
    printing.as_json(steps) if as_json else printing.replayed(steps)
    raise typer.Exit(EXIT_ENDPOINT_FAILED * any(item.outcome == "error" for result in steps for item in result.tries))


@app.command()
def gate(
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="A dataset's name, or an exported file.")],
    model: Model,
    config: ConfigFile = None,
    base_url: BaseUrl = None,
    system_prompt: SystemPrompt = None,
    tools: Tools = None,
    repeat: Repeat = 1,
    min_pass_rate: Annotated[float, typer.Option(min=0, max=1)] = 1.0,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    judge_model: Annotated[str | None, typer.Option(metavar="M", help="Grades criteria, at the same endpoint.")] = None,
    timeout: Timeout = 60,
    per_minute: PerMinute = None,
) -> None:
    """Replay a dataset against a candidate. Exits 1 below the pass rate, and 2 if the endpoint failed."""
    from spansieve import replay as api
    from spansieve.cli import printing

    changes, cases = _changes(system_prompt, tools), api.load_dataset(dataset, config)
    if not cases:
        raise UserError(f"the dataset {dataset} has no cases")
    if not judge_model and any(case.expect.criterion for case in cases):
        raise UserError("some cases have a criterion: name a model to grade them with --judge-model")
    endpoint = api.Endpoint(model, base_url, timeout=timeout, per_minute=per_minute)
    grader = endpoint.with_model(judge_model) if judge_model else None
    result = api.gate(_tracked(cases), endpoint, changes, judge=grader, repeat=repeat, min_pass_rate=min_pass_rate)
    printing.gated(result)
    try:
        if junit:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(result.junit_xml(Path(dataset).stem))
    except OSError as error:
        raise UserError(f"cannot write {junit}: {error.strerror}") from None
    raise typer.Exit(EXIT_ENDPOINT_FAILED if result.count("error") else 0 if result.passed else 1)


@app.command()
@with_filters
def judge(
    filters: dict[str, Any],
    config: ConfigFile = None,
    judge_model: Annotated[str | None, typer.Option(metavar="M", help="Without it, rules do the scoring.")] = None,
    base_url: BaseUrl = None,
    criterion: Annotated[str | None, typer.Option(help="What a good run does.")] = None,
    name: Annotated[
        str | None, typer.Option(help="The score's name: task_success for a model, and rules for rules.")
    ] = None,
    share: Annotated[float, typer.Option(min=0, max=1, help="Of the runs that did not fail.")] = 0.1,
    budget: Annotated[int, typer.Option(min=0, help="At most this many runs go to the model.")] = 100,
    timeout: Timeout = 60,
    per_minute: PerMinute = None,
) -> None:
    """Score every failure and a share of the other runs. No run is scored twice."""
    from spansieve import replay as api
    from spansieve.cli import printing
    from spansieve.replay.judging import DEFAULT_CRITERION

    if not judge_model and (criterion or base_url):
        raise UserError("name the judge with --judge-model. Here --model only filters the runs")
    model = api.Endpoint(judge_model, base_url, timeout=timeout, per_minute=per_minute) if judge_model else None
    result = api.judge(
        model,
        criterion or DEFAULT_CRITERION,
        filters,
        name=name,
        share=share,
        budget=budget,
        config=config,
        track=_tracked,
    )
    printing.judged(result)
    raise typer.Exit(EXIT_ENDPOINT_FAILED * bool(result.errors))


@datasets.command()
@with_filters
def add(
    filters: dict[str, Any],
    name: Name,
    trace_ids: Annotated[list[str] | None, typer.Argument(metavar="[TRACE_ID]...")] = None,
    config: ConfigFile = None,
    must_call: Annotated[list[str] | None, typer.Option(metavar="TOOL")] = None,
    must_not_call: Annotated[list[str] | None, typer.Option(metavar="TOOL")] = None,
    criterion: Annotated[str, typer.Option(help="What a judge should find true.")] = "",
    same: Annotated[
        bool, typer.Option("--same", help="The recorded decisions. The default with nothing else.")
    ] = False,
    save_filter: Annotated[bool, typer.Option("--save-filter", help="Go on collecting the runs that match.")] = False,
    limit: Annotated[int, typer.Option(help="At most this many of the newest runs that match.")] = 100,
) -> None:
    """Add runs, by id or by filter, with what should happen in them."""
    from spansieve import replay as api

    expect = api.Expect(tuple(must_call or ()), tuple(must_not_call or ()), criterion, same)
    size, left_out = api.add_to_dataset(
        name, trace_ids or (), filters, expect, limit=limit, save_filter=save_filter, config=config
    )
    sys.stderr.writelines(f"{reason}\n" for reason in left_out)
    print(f"{name} has {size} case{'s' * (size != 1)}.")
    raise typer.Exit(1 if left_out and trace_ids else 0)


@datasets.command("list")
def list_datasets(config: ConfigFile = None, as_json: AsJson = False) -> None:
    """List the datasets."""
    from spansieve.cli import printing
    from spansieve.service.connect import connect

    with connect(load(config)) as service:
        (printing.as_json if as_json else printing.datasets)(service.dataset_list())


@datasets.command()
def export(name: Name, config: ConfigFile = None) -> None:
    """Print a dataset as JSON Lines."""
    from spansieve.service.connect import connect, who

    with connect(load(config)) as service:
        sys.stdout.buffer.write(service.dataset_export(name, who()))
