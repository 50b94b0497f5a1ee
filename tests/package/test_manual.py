"""The man page and the completions agree with the option table, and their readers accept them."""

import re
import shutil
import unittest

from common import BUILD, InFolder

SHARE = BUILD / "share"
MAN_PAGE = SHARE / "man/man1/warpsan.1"
SCRIPTS = {
    "bash": SHARE / "bash-completion/completions/warpsan",
    "zsh": SHARE / "zsh/site-functions/_warpsan",
    "fish": SHARE / "fish/vendor_completions.d/warpsan.fish",
}
COMPLETE = """source "$0"; COMP_WORDS=(warpsan "$@"); COMP_CWORD=$#
_warpsan; printf '%s\\n' "${COMPREPLY[@]}" """


class Manual(InFolder):
    def bash_offers(self, *words):
        return set(self.call("bash", "-c", COMPLETE, SCRIPTS["bash"], *words).split())

    def test_every_option_is_everywhere(self):
        names = set(re.findall(r"(?m)^  (--[\w-]+)", self.call(BUILD / "bin/warpsan", "--help")))
        self.assertLessEqual({"--device", "--json", "--no-cache"}, names)
        self.assertEqual(self.bash_offers("--"), names)
        for name in names:
            self.assertIn(name.replace("-", r"\-") + r"\fR", MAN_PAGE.read_text())
            self.assertRegex(SCRIPTS["zsh"].read_text(), rf"{name}=?\[")
            self.assertIn(f"-l {name[2:]} ", SCRIPTS["fish"].read_text())

    def test_bash_offers_values(self):
        self.assertEqual(self.bash_offers("--device", ""), {"auto", "gpu", "cpu"})
        self.assertEqual(self.bash_offers("--device", "="), {"auto", "gpu", "cpu"})
        self.assertEqual(self.bash_offers("--json", "x", "--device", "=", "c"), {"cpu"})
        self.assertIn("loop-checks", self.bash_offers("--disable", "loop"))
        self.assertIn("gasan-128", self.bash_offers("--scheme", "ga"))

    def test_bash_offers_subcommands_and_programs(self):
        self.assertIn("doctor", self.bash_offers("doc"))
        self.assertNotIn("doctor", self.bash_offers("--no-cache", "doc"))
        self.assertIn("bash", self.bash_offers("--device", "cpu", "bas"))
        self.assertEqual(self.bash_offers("./app", "--dev"), set())

    @unittest.skipUnless((BUILD / "lib/warpsan/warpsan-check").exists(), "built without LLVM")
    def test_a_subcommand_has_its_own_options(self):
        self.assertEqual(self.bash_offers("check", "a.cu", "--overflow", ""), {"note", "error"})
        self.assertIn(r"\-\-list\-unknown", MAN_PAGE.read_text())

    def test_the_installed_shells_read_their_scripts(self):
        for shell, script in SCRIPTS.items():
            if path := shutil.which(shell):
                self.assertEqual(self.call(path, "-n", script), "")

    @unittest.skipUnless(shutil.which("mandoc"), "no mandoc")
    def test_the_man_page_is_well_formed(self):
        self.call_tool("mandoc", "-Tlint", "-Werror", MAN_PAGE)


if __name__ == "__main__":
    unittest.main()
