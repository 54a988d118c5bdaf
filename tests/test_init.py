import pytest
import torch
from builders import preftts
from dvc.utils.hydra import apply_overrides
from ruamel.yaml import YAML
from toy import ROOT, Experiment

from preftts.common.errors import InputError
from preftts.common.weights import read_state
from preftts.pipeline.config.file import load_config
from preftts.project.presets import PRESETS
from preftts.project.scaffold import SNAKEFILE, create_experiment


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_is_valid_with_a_users_manifest(tmp_path, preset):
    (manifest := tmp_path / "my: data #1.csv").touch()
    tables = create_experiment(tmp_path / "new", preset, manifest, None, git=False, dvc=False)
    config = load_config(tmp_path / "new" / "params.yaml")
    assert str(config.data.manifest) == f"../{manifest.name}"
    assert tables == [name for study in config.all_studies for name in study.tables]


@pytest.mark.parametrize(
    ("ours", "template"),
    [
        ("params.yaml", "project/templates/presets/demo.yaml"),
        *(
            (f"experiments/{n}/params.yaml", f"project/templates/presets/{n}.yaml")
            for n in ("smoke", "mpo_paper", "nv_paper")
        ),
        *(
            (f"profiles/{n}/config.yaml", f"workflow/profiles/{n}/config.yaml")
            for n in ("default", "slurm")
        ),
    ],
)
def test_the_repositorys_experiments_are_what_init_writes(ours, template):
    assert (ROOT / ours).read_text() == (ROOT / "src" / "preftts" / template).read_text()


@pytest.mark.parametrize("preset", PRESETS)
def test_dvc_can_set_the_loss_of_every_preset_and_lists_its_tables(tmp_path, preset):
    tables = create_experiment(tmp_path, preset, None, None, git=False, dvc=True)
    apply_overrides(
        tmp_path / "params.yaml", ["arm_defaults.loss.beta=0.2"]
    )  # as `exp run -S` does
    assert load_config(tmp_path / "params.yaml").arm_defaults.loss.beta == 0.2
    listed = YAML().load(tmp_path / "dvc.yaml")["metrics"]
    assert listed == [f"results/tables/{name}.json" for name in tables]


def test_the_repositorys_snakefile_is_what_init_writes():
    assert (ROOT / "Snakefile").read_text() == SNAKEFILE


def test_a_repositorys_own_ignore_rules_stay(tmp_path):
    (tmp_path / ".gitignore").write_text("/data/")
    create_experiment(tmp_path, "smoke", None, None, git=False, dvc=False)
    assert {"/data/", "**/results/store/"} < set((tmp_path / ".gitignore").read_text().split())


def test_nothing_is_replaced(tmp_path):
    (tmp_path / "Snakefile").write_text("mine")
    assert "Snakefile exists already" in preftts("init", tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("options", [["--dvc"], ["--dvc", "--git"]])
def test_dvc_works_with_and_without_git(tmp_path, options):
    assert preftts("init", tmp_path, "--preset", "smoke", *options).returncode == 0
    assert (tmp_path / ".git").exists() == ("--git" in options)
    assert "snakemake --cores all all" in Experiment(tmp_path).run("dvc repro --dry")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_checkpoint_runs_no_code(tmp_path):
    torch.save({"weight": Trap(tmp_path / "ran")}, tmp_path / "llm.pt")
    with pytest.raises(InputError, match="cannot be read as weights"):
        read_state(tmp_path / "llm.pt")
    assert not (tmp_path / "ran").exists()
