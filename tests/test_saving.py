import pytest

from boltprof import InputError, load_profile, save_profile


def test_a_saved_profile_is_the_loaded_file(fixtures, tmp_path):
    source = fixtures / "producers/probes.22.yaml"
    assert save_profile(load_profile(source), tmp_path / "p.yaml") == ()
    assert (tmp_path / "p.yaml").read_bytes() == source.read_bytes()


def test_what_a_release_cannot_read_is_noted(fixtures, tmp_path):
    notes = save_profile(load_profile(fixtures / "producers/probes.22.yaml"), tmp_path / "p.yaml", bolt_version=19)
    assert "pseudo probes" in notes[-1]
    assert b"inline_tree" not in (tmp_path / "p.yaml").read_bytes()


def test_an_interruption_leaves_the_old_file(fixtures, tmp_path, monkeypatch):
    def interrupted(profile, stream, bolt_version):
        stream.write(b"---\n")
        raise KeyboardInterrupt

    path = tmp_path / "p.yaml"
    path.write_text("old")
    monkeypatch.setattr("boltprof.yaml_io.writer.write_yaml", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save_profile(load_profile(fixtures / "demo/v1.yaml"), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_refusals_write_nothing(fixtures, tmp_path):
    profile = load_profile(fixtures / "demo/v1.yaml")
    with pytest.raises(ValueError, match="19 or 22, not 16"):
        save_profile(profile, tmp_path / "p.yaml", bolt_version=16)
    with pytest.raises(InputError, match="cannot write the file"):
        save_profile(profile, tmp_path / "missing/p.yaml")
    assert list(tmp_path.iterdir()) == []
