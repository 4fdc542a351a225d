import pytest

from unheard.errors import InputError
from unheard.workspace.layout import FORMAT, Workspace


def with_settings(folder, text):
    (folder / "unheard.yaml").write_text(text)
    return Workspace.at(folder).settings


def test_a_file_changes_only_what_it_names_and_a_variable_goes_before_it(tmp_path, monkeypatch):
    monkeypatch.setenv("UNHEARD_SERVERS__MLFLOW_PORT", "5001")
    settings = with_settings(tmp_path, "servers: {prefect_port: 1, mlflow_port: 2}\nnotify:\n")
    assert (settings.servers.prefect_port, settings.servers.mlflow_port) == (1, 5001)
    assert settings.servers.host == "127.0.0.1"


def test_a_relative_path_is_counted_from_the_settings_file(tmp_path):
    folder = with_settings(tmp_path, "ingest: {drop_folder: ../drop}").ingest.drop_folder
    assert folder.resolve() == tmp_path.parent / "drop"


def test_all_faults_are_named_at_once_without_their_values(tmp_path):
    with pytest.raises(InputError) as refusal:
        with_settings(
            tmp_path, "timezone: Mars\nservers: {pasword: hunter2}\ndissatisfied_up_to: 5"
        )
    assert all(
        word in str(refusal.value) for word in ("timezone", "servers.pasword", "dissatisfied_up_to")
    )
    assert "hunter2" not in str(refusal.value)


def test_a_drop_folder_inside_the_workspace_is_refused(tmp_path):
    with pytest.raises(InputError, match="inside the workspace"):
        with_settings(tmp_path, "ingest: {drop_folder: inbox}")


def test_a_newer_workspace_is_refused(tmp_path):
    (tmp_path / "workspace.json").write_text(f'{{"format": {FORMAT + 1}}}')
    with pytest.raises(InputError, match="newer unheard"):
        Workspace.at(tmp_path)


def test_someone_elses_folder_is_not_taken_over(tmp_path):
    (tmp_path / "features").mkdir()
    with pytest.raises(InputError, match="not a workspace"):
        Workspace.at(tmp_path).create()
