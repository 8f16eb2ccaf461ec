"""Each cell has a process of its own, which is a fork of one that only starts cells."""

from support.matrices import with_matrix
from support.project import command_lines, wait_until


def with_cells(project, step):
    return with_matrix(project, {"j": step}, axes={}, values={"N": [1, 2, 3]})


def test_a_cell_whose_process_dies_is_an_error_and_the_others_run(project):
    result = with_cells(project, "[[ $N != 2 ]] || kill -KILL $PPID").tfci("matrix", "m", "--json")
    cells = [(each["status"], each["note"]) for each in result.json["cells"]]
    assert cells == [("passed", ""), ("error", "its process died with code -9"), ("passed", "")]


def test_the_death_of_the_starter_is_an_error_and_leaves_no_cell_running(project):
    nap = f"sleep 600.{id(project)}"
    starter = "$(awk '/^PPid/ {print $2}' /proc/$PPID/status)"
    step = f"if [[ $N == 1 ]]; then touch up; exec {nap}; fi; until [[ -e up ]]; do :; done"
    with_cells(project, f"{step}; kill -KILL {starter}")
    assert project.tfci("matrix", "m", "-j2").refused(125, "starts the matrix's cells", "--resume")
    wait_until(lambda: nap not in command_lines())


def test_a_matrix_takes_a_temporary_folder_of_any_length_and_leaves_it_empty(project, tmp_path):
    (folder := tmp_path / ("long" * 50)).mkdir()
    assert with_cells(project, "true").tfci("matrix", "m", TMPDIR=str(folder)).code == 0
    assert list(folder.iterdir()) == []
