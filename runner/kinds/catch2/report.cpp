#include <pugixml.hpp>

#include "kinds/catch2/catch2.hpp"
#include "util/escape.hpp"
#include "util/regex.hpp"
#include "util/text.hpp"

namespace sr {
namespace {

constexpr size_t kLongestDetail = 8192;

std::string text_of(pugi::xml_node node) {
  return std::string(trim(node.child_value()));
}

std::string describe_failure(pugi::xml_node node) {
  const std::string place =
      std::string(node.attribute("filename").value()) + ":" + node.attribute("line").value() + ": ";
  const std::string_view kind = node.name();
  if (kind == "Exception") return place + "unexpected exception: " + text_of(node);
  if (kind != "Expression") return place + text_of(node);
  const std::string original = text_of(node.child("Original"));
  const std::string expanded = text_of(node.child("Expanded"));
  const std::string failed = place + node.attribute("type").value() + "(" + original + ")";
  if (const pugi::xml_node thrown = node.child("Exception")) return failed + " threw: " + text_of(thrown);
  if (const pugi::xml_node fatal = node.child("FatalErrorCondition")) return failed + ": " + text_of(fatal);
  return failed + " failed" + (expanded == original ? "" : " with " + expanded);
}

/// Walks without recursion, since sections nest to any depth.
struct Walker : pugi::xml_tree_walker {
  explicit Walker(CaseReport& into) : report(into) {}

  bool for_each(pugi::xml_node& node) override {
    const std::string_view kind = node.name();
    if (std::string_view(node.parent().name()) == "Expression") return true;
    if (kind == "Info") logged += "  " + shortened(text_of(node), kLongestDetail) + "\n";
    if (kind == "Skip" && skip.empty()) skip = text_of(node);
    const bool fails = kind == "Expression" ? !node.attribute("success").as_bool()
                                            : kind == "Failure" || kind == "Exception" || kind == "FatalErrorCondition";
    if (!fails) return true;
    const std::string failure = describe_failure(node);
    report.exception = report.reason.empty() ? text_of(kind == "Exception" ? node : node.child("Exception")) : "";
    if (report.reason.empty()) report.reason = failure;
    if (report.detail.size() < kLongestDetail) report.detail += failure + "\n" + logged;
    logged.clear();
    return true;
  }

  CaseReport& report;
  std::string logged;
  std::string skip;
};

/// Other cases may be in the report, as when Catch2 2 cannot part names that differ only in letter case.
CaseReport read_case_report(std::string_view xml, const TestCase& wanted) {
  using Result = CaseReport::Result;
  pugi::xml_document document;
  document.load_buffer(xml.data(), xml.size(), pugi::parse_default & ~pugi::parse_wconv_attribute,
                       pugi::encoding_utf8);  // keeps what precedes an error
  const pugi::xml_node root = document.document_element();
  CaseReport report;
  size_t index = 0;
  const auto tests = (root.child("Group").empty() ? root : root.child("Group")).children("TestCase");
  const bool is_alone = std::distance(tests.begin(), tests.end()) == 1;
  for (pugi::xml_node test : tests) {
    const pugi::xml_node overall = test.child("OverallResult");
    const bool succeeded = overall.attribute("success").as_bool();
    // The report spells as \xNN what XML cannot hold.
    const std::string_view name = test.attribute("name").value();
    const bool is_named = name == trim(wanted.name) || (is_alone && contains(name, "\\x"));
    if (!is_named || index++ != wanted.position) {
      report.excuses_exit_code |= !succeeded;
      continue;
    }
    Walker walker(report);
    test.traverse(walker);
    report.detail = shortened(report.detail, kLongestDetail);
    report.out = text_of(overall.child("StdOut"));
    report.err = text_of(overall.child("StdErr"));
    if (overall.empty()) {
      report.result = report.reason.empty() ? Result::Unfinished : Result::Failed;
    } else if (!succeeded) {
      report.result = Result::Failed;
      if (report.reason.empty()) report.reason = "Catch2 failed it, though no assertion did";
    } else {
      report.result = overall.attribute("skips").as_int() > 0 ? Result::Skipped : Result::Passed;
      report.reason = walker.skip;
      report.excuses_exit_code |= report.result == Result::Skipped;  // it is 4 when every case was skipped
    }
  }
  return report;
}

}  // namespace

Artifact Catch2::request_report(const TestCase* test) const {
  if (test == nullptr) return {};
  return {.arguments = {"--reporter", "xml", "--out", std::string(kArtifactMark)},
          .give_up_pattern = R"re(<OverallResultsCases [^>]*\b(failures|skips)="[1-9])re"};
}

CaseReport Catch2::read_report(const Evidence& evidence) const {
  if (evidence.test_case != nullptr) return read_case_report(evidence.report, *evidence.test_case);
  // Its exit code can be a count of failures, and so look like a skip code.
  static const Regex kFailures(R"(^assertions: .*\| +[1-9]\d* failed *(\|.*)?$)");
  return {CaseReport::Result::Unknown, std::string(kFailures.find(evidence.out, 0, evidence.out.size()).value_or(""))};
}

}  // namespace sr
