#include "cli/report.h"

#include <algorithm>

#include "cli/command.h"
#include "cli/text.h"

namespace mote::cli {
namespace {

constexpr double kWorryingError = 0.1;
constexpr size_t kMostListed = 8;

void print_errors(const char* title, const std::vector<convert::Report::Figure>& figures) {
  if (figures.empty()) return;
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, error] : std::span(figures).first(std::min(figures.size(), kMostListed))) {
    rows.push_back({name, fixed(100 * error, 2) + "%"});
  }
  print_line(title);
  print_table(rows, "lr");
}

void warn_of_errors(const convert::Report& report) {
  const auto worst = std::ranges::max_element(report.outputs, {}, &convert::Report::Figure::error);
  if (worst == report.outputs.end() || worst->error <= kWorryingError) return;
  print_warning(
      text_of("\"", worst->name, "\" has an error of ", percent(worst->error, 1),
              " on the samples. Try --max-error 0.03, which keeps the worst layers in float; --keep-float NODE, "
              "with a node that `mote convert --rank-layers` lists; float inputs and outputs; or --weights f16"));
}

}  // namespace

void print_report(const convert::Report& report) {
  print_errors("relative error of the outputs, on the samples", report.outputs);
  print_errors("layers with the most error", report.layers);
  warn_of_errors(report);
  if (report.kept.empty()) return;
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, reason] : report.kept) rows.push_back({name, reason});
  print_line("kept in higher precision");
  print_table(rows, "ll");
}

void note_errors(const convert::Report& report) {
  for (const auto& [name, error] : report.outputs) {
    print_note(text_of("the relative error of \"", name, "\" on the samples is ", fixed(100 * error, 2), "%"));
  }
  warn_of_errors(report);
}

}  // namespace mote::cli
