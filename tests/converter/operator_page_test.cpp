// Checks that docs/operators.md lists what the converter has. With MOTE_UPDATE_DOCS set, it rewrites the page first.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "converter/import/catalog.h"

namespace mote::convert {
namespace {

constexpr std::string_view kMarker = "<!-- scripts/operators writes everything below this line. -->\n";

std::string supported_table() {
  // The first opset of each operator, by domain.
  std::map<std::string, std::map<std::string, int64_t>> domains;
  for (const Operator& entry : all_operators()) {
    const std::string name = entry.name;
    const size_t dot = name.rfind('.');
    domains[dot == std::string::npos ? "ai.onnx" : name.substr(0, dot)].emplace(name.substr(dot + 1), entry.since);
  }
  std::string text;
  for (const auto& [domain, operators] : domains) {
    text += text_of("\n## ", domain, "\n\n| operator | from opset |\n|---|---|\n");
    for (const auto& [name, since] : operators) text += text_of("| ", name, " | ", since, " |\n");
  }
  return text;
}

std::string refused_table() {
  std::string text = "\n## Left out\n\n| operator | why |\n|---|---|\n";
  for (const Refusal& refusal : refusals()) {
    std::istringstream names(refusal.names);
    for (std::string name; names >> name;) text += text_of("| ", name, " | ", refusal.reason, " |\n");
  }
  return text;
}

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

TEST(OperatorPage, IsCurrent) {
  const auto path = std::filesystem::path(MOTE_SOURCE_FOLDER) / "docs/operators.md";
  const std::string page = contents_of(path);
  const size_t marker = page.find(kMarker);
  ASSERT_NE(marker, std::string::npos);
  const std::string wanted = page.substr(0, marker + kMarker.size()) + supported_table() + refused_table();
  if (std::getenv("MOTE_UPDATE_DOCS") != nullptr) {
    const std::string draft = path.string() + ".new";
    ASSERT_TRUE(std::ofstream(draft) << wanted << std::flush);
    std::filesystem::rename(draft, path);
  }
  EXPECT_TRUE(contents_of(path) == wanted) << "docs/operators.md is out of date: run scripts/operators";
}

}  // namespace
}  // namespace mote::convert
