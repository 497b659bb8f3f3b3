import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.plugin_utils.job_disk import require_lasting

UNMOUNTED = "/backups-that-nobody-mounted/prod"


def test_a_job_may_write_only_to_a_mounted_volume(monkeypatch, tmp_path):
    monkeypatch.delenv("AWX_PRIVATE_DATA_DIR", raising=False)
    require_lasting(UNMOUNTED)
    monkeypatch.setenv("AWX_PRIVATE_DATA_DIR", str(tmp_path))
    require_lasting("/dev/shm/not/made/yet")
    (tmp_path / "link").symlink_to(UNMOUNTED)
    for path in (UNMOUNTED, str(tmp_path / "link/file")):
        with pytest.raises(KubeError, match="would be lost when this AWX job ends"):
            require_lasting(path)
