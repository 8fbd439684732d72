// mote convert: ONNX to .mote.
#include "cli/measure.h"
#include "cli/model.h"
#include "cli/report.h"
#include "cli/text.h"
#include "firmware/fixed_plan.h"
#include "firmware/host/files.h"

namespace mote::cli {
namespace {

int convert_file(const Arguments& arguments) {
  const std::string& input = arguments.only_operand("IN.onnx");
  const std::string output = arguments.required("-o");
  convert::Options options = conversion_options(arguments);
  options.rank_layers = arguments.has("--rank-layers");
  if (options.rank_layers && !arguments.has("--calibrate"))
    wrong_usage("--rank-layers needs the samples of --calibrate");
  if (is_file(input) && is_file(output) && real_path(input) == real_path(output)) {
    wrong_usage("the output would overwrite ", input);
  }

  convert::OnnxModel model = read_onnx_file(input);
  convert::Conversion conversion = about(input, [&] { return convert_model(std::move(model), arguments, options); });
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
  return {
      "convert", "IN.onnx -o OUT.mote [options]", "Converts an ONNX model, and prints its sizes",
      OptionList{{"-o", "OUT.mote", "the file to write"},
                 {"--board", "NAME|DIR", "choose the kernels that suit this board"},
                 {"--rank-layers", nullptr, "measure the error that each layer causes, even if the whole is small"}} +
          conversion_option_list(),
      convert_file};
}

}  // namespace mote::cli
