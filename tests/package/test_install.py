"""Each way of installing gives a warpsan that finds a bug, far from the checkout."""

import os
import re
import shutil
import unittest
from pathlib import Path

from common import BUILD, FAULT_PLACE, FOUND, PYTHON_TOOLS, SOURCE, InFolder

CMAKE = Path(os.environ["CMAKE"])
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s)\.so|ld-linux|libcuda\.so|libwarpsan-")

USER_PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(warpsan 0.1 REQUIRED)
add_library(user user.c)
target_link_libraries(user PRIVATE warpsan::headers)
add_custom_target(version ALL warpsan::warpsan --version)
add_custom_target(compat ALL ${WARPSAN_COMPUTE_SANITIZER} --version)
"""


class Installed:
    """Tests of the warpsan under `self.prefix`."""

    def warpsan(self, *arguments, status=0):
        return self.call(self.prefix / "bin/warpsan", *arguments, status=status)

    def test_it_finds_the_bug_and_only_that(self):
        self.assertIn(FAULT_PLACE, self.warpsan("--device=cpu", "./gather", "16", status=FOUND))
        self.assertIn("SUMMARY: 0 errors", self.warpsan("--device=cpu", "./gather", "15"))

    def test_it_uses_its_own_parts(self):
        output = self.warpsan("doctor")
        self.assertIn(str(self.prefix / "lib/warpsan/libwarpsan-shim.so"), output)

    def test_it_needs_only_the_c_library(self):
        files = [self.prefix / "bin/warpsan", *self.prefix.glob("lib/warpsan/**/*.so*")]
        output = self.call("readelf", "--dynamic", *files)
        needed = set(re.findall(r"Shared library: \[(.*)\]", output))
        self.assertEqual({name for name in needed if not SYSTEM_LIBRARY.match(name)}, set())
        self.assertLessEqual(set(re.findall(r"r(?:un)?path: \[(.*)\]", output)), {"$ORIGIN"})

    def test_the_name_compute_sanitizer_is_only_offered(self):
        self.assertFalse((self.prefix / "bin/compute-sanitizer").exists())
        path = f"{self.prefix}/lib/warpsan/compat:{os.defpath}"
        command = ["compute-sanitizer", "--device=cpu", "./gather", "16"]
        output = self.call(*command, status=1, PATH=path)
        self.assertIn("= COMPUTE-SANITIZER", output)
        self.assertIn(FAULT_PLACE, output)

    def test_it_has_its_manual_and_notices(self):
        files = ["man/man1/warpsan.1", "bash-completion/completions/warpsan"]
        files += ["doc/warpsan/LICENSE", "doc/warpsan/NOTICES"]
        if Path("/etc/debian_version").exists():
            files += ["doc/warpsan/licences/LGPL-3", "doc/warpsan/licences/libdw-dev"]
        self.assertEqual(
            [name for name in files if not (self.prefix / "share" / name).exists()], []
        )


class Repacked(Installed):
    """One that was made from the build folder."""

    @unittest.skipUnless((BUILD / "lib/warpsan/warpsan-check").exists(), "built without LLVM")
    def test_check_and_cc_start(self):
        for name in ("cc", "check"):
            self.assertIn(f"warpsan {name}", self.warpsan(name, "--help"))

    def test_cmake_finds_the_command_and_the_header(self):
        (self.folder / "CMakeLists.txt").write_text(USER_PROJECT)
        (self.folder / "user.c").write_text("#include <warpsan.h>\n")
        self.call_tool(CMAKE, "-S.", "-Buser", PATH=f"{self.prefix}/bin:{os.environ['PATH']}")
        self.assertIn(str(self.prefix), (self.folder / "user/CMakeCache.txt").read_text())
        self.assertIn("warpsan 0.", self.call_tool(CMAKE, "--build", "user"))


class CMakeInstall(Repacked, InFolder):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.call_tool(CMAKE, "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved")

    @unittest.skipUnless(shutil.which("pkg-config"), "no pkg-config")
    def test_pkg_config_finds_the_header(self):
        query = ["pkg-config", "--variable=includedir", "warpsan"]
        folder = self.call_tool(*query, PKG_CONFIG_PATH="moved/share/pkgconfig").strip()
        self.assertTrue((self.folder / folder / "warpsan.h").exists())

    def test_a_missing_library_is_named(self):
        """As on a machine without the LLVM of the one that built the package."""
        prefix = self.folder / "lacking"
        shutil.copytree(self.prefix, prefix, symlinks=True)
        (self.folder / "main.c").write_text("int main(void) { return 0; }\n")
        self.call_tool("cc", "-shared", "main.c", "-o", "libLLVM-gone.so")
        part = prefix / "lib/warpsan/warpsan-check"
        self.call_tool("cc", "main.c", "-Wl,--no-as-needed", "-L.", "-lLLVM-gone", "-o", part)
        output = self.call(prefix / "bin/warpsan", "check", "main.c", status=2)
        self.assertIn("libLLVM-gone.so is missing; install clang-22", output)


@unittest.skipUnless(shutil.which("dpkg-deb"), "no dpkg")
class Deb(Repacked, InFolder):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        config = BUILD / "CPackConfig.cmake"
        cls.call_tool(CMAKE.with_name("cpack"), "--config", config, "-B", cls.folder / "dist")
        [cls.package] = cls.folder.glob("dist/*.deb")
        cls.call("dpkg-deb", "--extract", cls.package, "root")
        cls.prefix = cls.folder / "root/usr"

    def test_it_does_not_depend_on_llvm(self):
        depends = self.call("dpkg-deb", "--field", self.package, "Depends")
        self.assertRegex(depends, r"^libc6 \(>= [\d.]+\), libgcc-s1$")


class Wheel(Repacked, InFolder):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.prefix = cls.install_wheel()

    def test_python_finds_the_parts(self):
        python = self.prefix / "bin/python"
        code = "from warpsan import *; print(get_include(), get_compat_dir(), sep='\\n')"
        include, compat = self.call(python, "-c", code).splitlines()
        self.assertTrue(Path(include, "warpsan.h").is_file())
        self.assertTrue(Path(compat, "compute-sanitizer").is_file())
        self.call(python, "-m", "warpsan", "--device=cpu", "./gather", "16", status=FOUND)


@unittest.skipUnless((SOURCE / ".git").exists(), "not a git checkout")
class GitUrl(Installed, InFolder):
    """Compiled by pip from a commit of the working tree: without LLVM, and unoptimised."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        repository = cls.folder / "repository"
        cls.call_tool("git", "init", "--quiet", repository)
        git = ["git", f"--git-dir={repository}/.git", f"--work-tree={SOURCE}"]
        cls.call_tool(*git, "-C", SOURCE, "add", "--all")
        author = ["-c", "user.name=test", "-c", "user.email=test", "-c", "commit.gpgsign=false"]
        cls.call_tool(*git, *author, "commit", "--quiet", "--no-verify", "--message=all")
        settings = {"cmake.build-type": "None", "cmake.define.WARPSAN_LLVM": "OFF"}
        settings["cmake.define.NVCC"] = os.environ["NVCC"]
        options = [f"--config-settings={name}={value}" for name, value in settings.items()]
        cls.prefix = cls.pip_install("--no-build-isolation", *options, f"git+{repository.as_uri()}")

    def test_cc_and_check_say_what_they_need(self):
        self.assertIn("needs LLVM 22 and clang 22", self.warpsan("cc", "a.cu", status=2))
        self.assertIn("needs LLVM 22, clang 22 and Z3", self.warpsan("check", "a.cu", status=2))

    def test_uninstalling_leaves_no_file(self):
        prefix = self.folder / "copy"
        shutil.copytree(self.prefix, prefix, symlinks=True)
        pip = [prefix / "bin/python", "-m", "pip"]
        self.call_tool(*pip, "uninstall", "--yes", "warpsan", **PYTHON_TOOLS)
        names = [path.relative_to(prefix) for path in prefix.rglob("*") if path.is_file()]
        self.assertEqual([name for name in names if "warpsan" in str(name)], [])


if __name__ == "__main__":
    unittest.main()
