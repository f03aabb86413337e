#include "catch.hpp"
#include "discovery/compiled_source.hpp"
#include "discovery/launch_hint.hpp"
#include "kinds/python/scanner.hpp"

using namespace sr;

namespace {

/// "a b? c()" for a plain import, a guarded one, and one in a function.
std::string imports_in(std::string_view source) {
  Strings names;
  for (const Import& import : scan_python(source).imports) {
    names.push_back(import.module + (import.guarded ? "?" : "") + (import.in_function ? "()" : ""));
  }
  return join(names, " ");
}

}  // namespace

TEST_CASE("imports are found with where they stand") {
  const auto [source, imports] = GENERATE(table<const char*, const char*>({
      {"import a.b as c, d; import e", "a.b d e"},
      {"from a import (b as x,\n  c)\nfrom . import d", "a a.b a.c . .d"},
      {"import a, \\\r\n b\r\n", "a b"},
      {"\xEF\xBB\xBFimport a", "a"},
      {"'''\nimport a\n'''\n# import b\nx = 'import c'", ""},
      {"try:\n  import a\nexcept E:\n  import b\nelse:\n  import c\nimport d", "a? b? c? d"},
      {"if x:\n  pass\nelse:\n  import a", "a"},
      {"with suppress(ImportError): import a", "a?"},
      {"def f(x: int = {1: 2}):\n\timport a\nclass C:\n  import b", "a() b"},
      {"if typing.TYPE_CHECKING:\n  import a\nelse:\n  import b", "b"},
  }));
  CHECK(imports_in(source) == imports);
}

TEST_CASE("leading imports end at the first other statement") {
  CHECK(scan_python("'''Doc.'''\nimport a.b\nfrom c import d\nx = 1\nimport e").leading ==
        Strings{"a", "a.b", "c", "c:d"});
  CHECK(scan_python("f'{run()}'\nimport a").leading.empty());
  CHECK(scan_python("try:\n  import a\nexcept E: pass").leading.empty());
}

TEST_CASE("only the string itself counts as saying nccl") {
  CHECK(scan_python("init(backends=['nccl'])").says_nccl);
  CHECK_FALSE(scan_python("# \"nccl\"\nx = 'uses nccl'").says_nccl);
}

TEST_CASE("a main is told from a mention of one") {
  const auto [path, source, defines] = GENERATE(table<const char*, const char*, bool>({
      {"a.c", "int\nmain(int argc, char** argv)\n{", true},
      {"a.cpp", "auto main() -> int try {", true},
      {"a.cu", "/* int main() { */ int domain() {}", false},
      {"a.cpp", "auto s = R\"x(int main() {)x\";", false},
      {"a.cpp", "int main(int, char**);", false},
      {"a.F90", "  PROGRAM wave ! solves\n", true},
      {"a.f90", "module m\n! program wave\nend module", false},
  }));
  CAPTURE(source);
  CHECK(defines_main(path, source) == defines);
}

TEST_CASE("a header's launch line gives ranks and arguments") {
  const auto hint =
      find_launch_hint("#\n# $ mpirun -np 4 python ring.py --name 'a b' > log\n", "/x/ring.py").value_or(LaunchHint());
  CHECK(hint.ranks == 4);
  CHECK(hint.line == 2);
  CHECK(hint.args == Strings{"--name", "a b"});
}
