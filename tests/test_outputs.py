"""What csrl writes destroys no input, and gives away no row of a table."""

import json
import subprocess

import pytest
from conftest import COMMAND, DOMAINS

import csrl

CLINIC = """
:- dynamic patient/1.
:- prolog_load_context(directory, Here), directory_file_path(Here, 'rows.csv', File),
   assertz(table_file(File)).
rows(Rows) :- table_file(File), csv_read_file(File, Rows).
legal_action(row(_, _), Verdict) :- member(Verdict, [yes, no]).
transition(row(_, Ill), Verdict, done, Reward) :- ( Verdict == Ill -> Reward = 1 ; Reward = 0 ).
ill(row(_, Ill), Ill).
test(ill(+state, +action)).
"""
FROM_FACTS = "initial_state(Row) :- findall(R, patient(R), Rows), random_member(Row, Rows).\n"
READERS = {
    "on loading": ":- rows(Rows), forall(member(R, Rows), assertz(patient(R))).\n" + FROM_FACTS,
    "on first use": "initial_state(Row) :- rows(Rows), random_member(Row, Rows).\n",
    "as facts": ":- include(facts).\n" + FROM_FACTS,
}
RULE = "policy(S, A) :- ill(S, A).\n"


@pytest.fixture
def clinic(write):
    def make(reader="on loading"):
        write("home/rows.csv", "secret_ann,yes\nsecret_bob,no\n")
        write("home/facts.pl", "patient(row(secret_ann, yes)).\n")
        return write("home/clinic.pl", CLINIC + READERS[reader])

    return make


def trained(path, **options):
    with csrl.Domain(path) as domain:
        return csrl.train(domain, "tg", episodes=20, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("reader", "command"),
    [
        ("on loading", "train home/clinic.pl -o home/rows.csv"),
        ("on first use", "train home/clinic.pl -o home/rows.csv"),
        ("on loading", "train home/clinic.pl -o link.json"),
        ("on loading", "revise m.json --domain home/clinic.pl --cost 1 -o m.json"),
        ("on loading", "revise m.json --domain home/clinic.pl --cost 1 -o home/rows.csv"),
        ("on loading", "show m.json --format prolog -o home/clinic.pl"),
        ("on loading", "show m.json -o link.json"),
        ("on first use", "show m.json -o home/rows.csv"),
        ("as facts", "show m.json --format prolog -o home/facts.pl"),
        ("on first use", "show rule.pl --domain home/clinic.pl -o home/rows.csv"),
        ("on loading", "show rule.pl --domain home/clinic.pl --format prolog -o home/clinic.pl"),
    ],
)
def test_no_command_replaces_an_input(cli, write, clinic, tmp_path, reader, command):
    path = clinic(reader)
    trained(path).save(tmp_path / "m.json")
    path.write_text(path.read_text() + "% edited since\n")
    (tmp_path / "link.json").symlink_to(path)
    write("rule.pl", RULE)
    before = contents(tmp_path)
    assert "would overwrite" in cli(*command.split(), status=1).stderr
    assert contents(tmp_path) == before


def test_a_model_knows_its_files_under_another_name(clinic, tmp_path):
    model = trained(clinic())
    moved = (tmp_path / "home/rows.csv").rename(tmp_path / "2024.csv")
    with pytest.raises(csrl.CsrlError, match=r"would overwrite rows\.csv"):
        model.save(moved)


def test_csrls_own_output_can_be_written_again(cli, clinic):
    path = clinic()
    for _ in range(2):
        cli("train", path, "--learner=tg", "-o", "m.json", "--episodes", 5)
        cli("show", "m.json", "--format", "prolog", "-o", "clinic.pl")


@pytest.mark.parametrize("stream", ["/dev/stdout", "/dev/fd/1"])
def test_writing_to_standard_output_keeps_a_log(write, tmp_path, tree_file, stream):
    log = write("log", "earlier\n")
    with log.open("a") as out:
        subprocess.run([*COMMAND, "show", tree_file, "-o", stream], cwd=tmp_path, stdout=out)
    assert log.read_text().startswith("earlier\nQ-tree for connect4")


@pytest.mark.parametrize("reader", READERS)
def test_a_model_and_its_page_hold_no_row(clinic, reader):
    model = trained(clinic(reader))
    assert "secret" not in model.to_json() + csrl.show(model, "html")


def test_a_domain_without_data_keeps_its_episode():
    assert "A recorded episode" in csrl.show(trained(DOMAINS / "coin.pl"), "html")


def test_the_user_can_ask_for_the_episode(cli, clinic, tmp_path):
    path = clinic()
    cli("train", path, "--learner=tg", "-o", "asked.json", "--episodes", 5, "--with-episode")
    assert "secret" in cli("show", "asked.json", "--format", "html").stdout
    trained(path).save(tmp_path / "m.json")
    page = cli("show", "m.json", "--format", "html", "--with-episode", "--domain", path).stdout
    assert "secret" in page


def test_the_page_of_an_older_model_holds_no_row(clinic):
    fields = json.loads(trained(clinic(), with_episode=True).to_json())
    del fields["training"]["with_episode"], fields["training"]["measured"]
    model = csrl.Model.from_json(json.dumps(fields))
    assert "secret" not in csrl.show(model, "html")
    assert "secret" in csrl.show(model, "html", with_episode=True)


def test_a_file_read_on_first_use_is_known_to_the_domain_and_the_model(clinic, tmp_path, caplog):
    path, table = clinic("on first use"), tmp_path / "home/rows.csv"
    with csrl.Domain(path) as domain:
        assert domain.files == [path]
        domain.call("begin", 0)
    assert domain.files == [path, table]
    trained(path).save(tmp_path / "m.json")
    table.write_text("other,yes\n")
    csrl.open_model(tmp_path / "m.json", path)
    assert "rows.csv has changed" in caplog.text
