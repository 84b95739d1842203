"""The commands that make a model."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import to_builtins

import csrl
from csrl.cli import shared
from csrl.common.errors import CsrlError, TeacherError
from csrl.common.progress import progress_bar
from csrl.learners.options import DEFAULT_LEARNER, LEARNERS, learner_options

if TYPE_CHECKING:
    from csrl import Domain, Model

COMPARED_EPISODES = 2000
RUN_OPTIONS = ("cost", "seed", "jobs")

output_option = click.option(
    "-o", "--output", required=True, metavar="MODEL", type=Path, help="The JSON file to write."
)


@click.command(cls=shared.TakesProblems)
@click.argument("name", metavar="DOMAIN")
@output_option
@click.option(
    "--learner", type=click.Choice(list(LEARNERS)), default=DEFAULT_LEARNER, show_default=True
)
@shared.term_options
@shared.cost_option("The domain has a default.")
@shared.learner_options("direct", "tg")
@shared.episode_option
@shared.verbose_option
@shared.domain_options
@shared.job_options
def train(name: str, output: Path, learner: str, as_json: bool, **options: Any) -> None:
    """Learn a policy for DOMAIN: a .pl, .csv or .pddl file, gym:ID, or a built-in one.

    Those are battery_rover, blocks, cartpole, connect4, frozenlake, gripper, nim, rocksample,
    rocksample_sensor, rover, taxi, tiger and tiger_sensor.

    \b
    Example:
      csrl train rover -o model.json --cost 0.05
      csrl train blocks -o tree.json --learner tg --set task=stack
      csrl train heart.csv -o protocol.json --target disease --prices prices.csv --penalty 200
      csrl train gym:CartPole-v1 -o pole.json
      csrl train gym:my_module:MyEnv-v0 -o model.json
      csrl train domain.pddl -o rules.json --problems train/
    """
    _check_suffix(output)
    loading = shared.take_domain_options(options)
    job = {name: options.pop(name) for name in (*RUN_OPTIONS, "with_episode", "verbose")}
    options = shared.given(options)
    try:
        learner_options(learner, options, "--learner tg")
    except CsrlError as error:
        raise click.UsageError(str(error)) from None
    with csrl.Domain(name, **loading) as domain, progress_bar("training") as progress:
        _check_output(output, domain)
        with _keeping(output, domain):
            model = csrl.train(domain, learner, progress=progress, **job, **options)
    _save(model, output, domain)
    if model.training.estimate:
        from csrl.views.protocol import estimate_lines

        fields = {"model": str(output), **to_builtins(model.training.estimate)}
        shared.print_result(fields, "\n".join(estimate_lines(model)), as_json)
    elif as_json:
        from csrl.policies.advice import advice

        levels = {f"level_{level}": count for level, count in model.levels().items()}
        figures = {
            "learner": learner,
            "stopped": model.training.stopped or None,
            "training_units": model.training.units,
            "teacher_calls": model.training.teacher_calls or {},
            "measured": model.training.measured or None,
            "advice": advice(model),
        }
        shared.print_json({"model": str(output), **levels, **figures})


@click.command(cls=shared.TakesProblems)
@click.argument("name", metavar="MODEL")
@output_option
@shared.cost_option("The new one; by default, the model's own.")
@shared.learner_options("direct")
@shared.episode_option
@shared.verbose_option
@shared.model_options
@shared.job_options
def revise(name: str, output: Path, as_json: bool, **options: Any) -> None:
    """Turn any MODEL into a better rule list, perhaps for a new cost, and compare the two.

    \b
    Example:
      csrl revise model.json -o cheap.json --cost 0.2
      csrl revise taxi_rules --domain taxi -o better.json --cost 0
    """
    from csrl.views.measurements import evaluations

    _check_suffix(output)
    before, domain = csrl.open_model(name, **shared.take_domain_options(options))
    with domain, progress_bar("revising") as progress:
        before.origin.check_not_named(output, [Path(name).parent, domain.path.parent])
        _check_output(output, domain, name)
        with _keeping(output, domain):
            after = csrl.revise(domain, before, progress=progress, **shared.given(options))
        _save(after, output, domain)
        terms = {key: options[key] for key in RUN_OPTIONS}
        seen = {
            stage: csrl.evaluate(domain, model, episodes=COMPARED_EPISODES, **terms)
            for stage, model in (("before", before), ("after", after))
        }
    figures = {stage: each.figures() for stage, each in seen.items()}
    shared.print_result(figures, evaluations(list(seen.items())), as_json)


def _check_suffix(output: Path) -> None:
    if output.suffix.lower() == ".pl":
        raise click.BadParameter(
            "a model is JSON. For Prolog, use csrl show --format prolog.", param_hint="-o"
        )


def _check_output(output: Path, domain: "Domain", *inputs: str) -> None:
    """Refuse a bad output path before training starts, so that no work is lost."""
    shared.check_output(output, *inputs, *domain.files)
    if output.is_file():
        domain.vet()  # plays episodes, which reveals files that are read on first use
        shared.check_output(output, *domain.files)
        domain.origin.check_not_named(output)


@contextmanager
def _keeping(output: Path, domain: "Domain") -> Iterator[None]:
    """Save what was learned before a teacher's fault."""
    try:
        yield
    except TeacherError as error:
        if error.model:
            with suppress(KeyboardInterrupt):  # the fault decides the exit status
                _save(error.model, output, domain)
        raise


def _save(model: "Model", output: Path, domain: "Domain") -> None:
    from csrl.policies import words
    from csrl.policies.advice import advice

    shared.check_output(output, *domain.files)
    model.save(output)
    if model.origin.table:
        click.echo(f"Saved {output}. See it with: csrl show {output}", err=True)
        return
    figure = words.measured(model) or "Run csrl evaluate for its figures."
    saved = f"Saved {output}. {words.size(model)} {figure}"
    for line in filter(None, [words.learner(model), saved, advice(model), words.teachers(model)]):
        click.echo(line, err=True)
    if model.training.interrupted:
        raise KeyboardInterrupt
