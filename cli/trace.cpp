#include "cli/trace.h"

#include <cmath>

#include "cli/command.h"
#include "cli/text.h"
#include "converter/graph/graph.h"
#include "mote/trace.h"

namespace mote::cli {
namespace {

std::string show(double value) { return std::isnan(value) ? "NaN" : text_of(value); }

std::string describe(const mote_nonfinite& found) {
  if (found.value == 0) return "no node made a NaN or an infinity";
  const std::string node =
      *found.op == '\0' ? "a node without a name" : convert::describe(convert::Origin{found.node, found.op});
  std::vector<std::string> operands;
  for (const double operand : std::span(found.operands, found.operand_count)) operands.push_back(show(operand));
  std::vector<std::string> folded;
  for (const char* name : std::span(found.folded, found.folded_count)) folded.push_back(text_of("\"", name, "\""));
  return text_of(node, " made ", show(found.value), " at ", convert::Ints(found.index, found.index + found.rank),
                 operands.empty() ? "" : " from ", joined(operands),
                 folded.empty() ? "" : "; folded into it: ", joined(folded));
}

}  // namespace

std::vector<convert::Session::Parts> run_traced(convert::Session& session,
                                                const std::vector<convert::Session::Parts>& inputs) {
  for (uint32_t index = 0; index < inputs.size(); ++index) session.set_input(index, inputs[index]);
  mote_nonfinite found[2] = {};
  mote_error error{};
  mote_status status = MOTE_OK;
  do {
    status = mote_trace_both(session.model(), found, &error);
    // A NaN may well be why a later node failed.
    if (status == MOTE_OK || found[0].value != 0) print_line(describe(found[0]));
    if (found[1].value != 0) print_line("also, " + describe(found[1]));
  } while (session.must_repeat(status, error));

  std::vector<convert::Session::Parts> outputs;
  for (uint32_t index = 0; index < mote_output_count(session.model()); ++index)
    outputs.push_back(session.output(index));
  return outputs;
}

}  // namespace mote::cli
