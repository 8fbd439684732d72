// mote convert: ONNX to .mote.
#include "cli/measure.h"
#include "cli/model.h"
#include "cli/text.h"
#include "firmware/fixed_plan.h"
#include "firmware/host/files.h"

namespace mote::cli {
namespace {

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

void print_report(const convert::Report& report) {
  print_errors("relative error of the outputs, on the samples", report.outputs);
  print_errors("layers with the most error", report.layers);
  if (report.kept.empty()) return;
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, reason] : report.kept) rows.push_back({name, reason});
  print_line("kept in higher precision");
  print_table(rows, "ll");
}

int convert_file(const Arguments& arguments) {
  const std::string& input = arguments.only_operand("IN.onnx");
  const std::string output = arguments.required("--output");
  const convert::Options options = conversion_options(arguments);
  if (is_file(input) && is_file(output) && real_path(input) == real_path(output)) {
    wrong_usage("the output would overwrite ", input);
  }

  convert::Conversion conversion = [&] {
    const convert::OnnxModel model = read_onnx_file(input);
    return about(input, [&] { return convert_model(model, arguments, options); });
  }();
  // A file that does not load is never written.
  const auto session = open_session(std::move(conversion.file), arguments);
  std::string why_unknown;
  const std::optional<MemoryUse> memory = estimate_memory(*session, arguments, why_unknown);
  write_file(output, session->file());
  print_line(text_of("wrote ", output, ": ", byte_size(session->file().size()), ", from ",
                     byte_size(size_of_file(input)), " of ONNX"));
  print_line("memory needed: " + (memory ? byte_size(memory->total) : why_unknown));
  if (arguments.has("--board")) {
    const auto planned = make_fixed_plan(*session);
    const auto* plan = std::get_if<FixedPlan>(&planned);
    if (plan != nullptr) print_line("arena with `mote firmware`: " + byte_size(plan->arena_bytes));
  }
  print_report(conversion.report);
  return 0;
}

}  // namespace

Command convert_command() {
  return {"convert", "IN.onnx -o OUT.mote [options]", "Converts an ONNX model, and prints its sizes",
          OptionList{{"--output", "OUT.mote", "the file to write"},
                     {"--board", "NAME|DIR", "choose the kernels that suit this board"}} +
              conversion_option_list(),
          convert_file};
}

}  // namespace mote::cli
