#include "firmware/library_interface.h"

#include <cctype>
#include <cmath>
#include <cstdio>

#include "firmware/generate.h"
#include "firmware/host/messages.h"
#include "firmware/labels.h"
#include "firmware/weights_blob.h"

namespace mote::firmware {
namespace {

// Whatever the text holds, this is one C string, and holds no trigraph.
std::string quoted(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    char escape[5];
    std::snprintf(escape, sizeof escape, "\\%03o", byte);
    const bool is_plain = byte >= ' ' && byte < 0x7f && c != '"' && c != '\\' && c != '?';
    literal += is_plain ? std::string(1, c) : escape;
  }
  return literal + "\"";
}

// Types that C lacks are given as their bits.
std::string c_type_of(Type type) {
  if (type == Type::kFloat32) return "float";
  if (type == Type::kFloat64) return "double";
  return text_of(convert::is_signed_integer(type) ? "int" : "uint", 8 * size_of(type), "_t");
}

// An array's initialiser, of strings or of integers.
std::string initialiser_of(const convert::Array& labels) {
  std::string text;
  const auto add = [&](const std::string& item) { text += (text.empty() ? "" : ", ") + item; };
  for (const std::string& label : labels.strings) add(quoted(label));
  for (const int64_t label : labels.type != Type::kString ? labels.to_ints() : convert::Ints()) {
    // C has no literal for the lowest.
    add(label == INT64_MIN ? "INT64_MIN" : text_of(label));
  }
  return "{" + text + "}";
}

Interface describe_port(const LibraryModel& model, bool is_input, uint32_t index) {
  const FixedPlan& plan = model.plan;
  mote_port port;
  (is_input ? mote_input_port : mote_output_port)(model.session->model(), index, &port);
  const plan::TensorEntry& tensor = plan.tensors[plan.operands[is_input ? index : plan.input_count + index]];
  std::string dims;
  uint64_t count = 1;
  for (const int32_t dim : std::span(plan.dims).subspan(tensor.dims_at, tensor.rank)) {
    dims += text_of(dims.empty() ? "" : ", ", dim);
    count *= static_cast<uint64_t>(dim);
  }

  const std::string function = text_of(model.prefix, is_input ? "_input_" : "_output_", index);
  const char* role = is_input && is_state(model, index) ? ", state: write it only to override it" : "";
  std::string text = text_of("/* ", tensor.type, " [", dims, "]", role, " */\n");
  const auto define = [&](const char* fact, const auto& value) {
    text += text_of("#define ", in_capitals(function), "_", fact, " ", value, "\n");
  };
  define("NAME", quoted(port.name));
  define("RANK", tensor.rank);
  if (tensor.rank != 0) define("DIMS", "{" + dims + "}");
  define("COUNT", count);
  define("BYTES", count * size_of(tensor.type));
  if (const auto labels = is_input ? std::nullopt : labels_of(*model.session, index)) {
    define("LABEL_COUNT", labels->count());
    define("LABELS", initialiser_of(*labels));
  }
  const bool is_quantised = port.scale != 0 && std::isfinite(port.scale);
  if (is_quantised) {
    char scale[32];
    std::snprintf(scale, sizeof scale, "%.8ef", port.scale);
    define("SCALE", std::string(scale));
    define("ZERO_POINT", text_of("(", port.zero_point, ")"));
  }
  const std::string constness = is_input ? "" : "const ";
  const std::string pointer = constness + c_type_of(tensor.type) + "*";
  const std::string signature = text_of(pointer, " ", function, "(", constness, "void* arena)");
  const std::string base =
      tensor.in_arena != 0 ? "static_cast<" + constness + "uint8_t*>(arena)" : model.prefix + "_data";
  Interface interface = {text};
  interface.add(signature,
                text_of("return reinterpret_cast<", pointer, ">(", base, " + ", uint32_t{tensor.offset}, ");"));
  if (model.is_replaceable && is_quantised) {
    const std::string encoding =
        text_of("mote::plan::encoding_of(weights, ", is_input ? index : plan.input_count + index, ")");
    const std::string parameter = "(const " + model.prefix + "_weights* weights)";
    interface.add("float " + function + "_scale" + parameter, "return " + encoding + ".scale;");
    interface.add("int32_t " + function + "_zero_point" + parameter, "return " + encoding + ".zero_point;");
  }
  return interface;
}

Interface describe_reset(const LibraryModel& model) {
  Interface interface;
  interface.add("void " + model.prefix + "_reset(void* arena)",
                text_of("__builtin_memset(static_cast<uint8_t*>(arena) + ", model.plan.state_offset, ", 0, ",
                        model.plan.state_bytes, ");"));
  return interface;
}

// Nothing here names the built-in weights, so that a linker can leave them out.
Interface describe_blob(const LibraryModel& model) {
  const std::string& prefix = model.prefix;
  const std::string weights = "const " + prefix + "_weights*";
  Interface interface;
  interface.add(text_of("int ", prefix, "_check_weights(const void* blob, size_t bytes, ", weights, "* weights)"),
                text_of("const auto verdict = mote::plan::check_weights(blob, bytes, ", graph_of(model),
                        "U);\n  *weights = ", "verdict == mote::plan::Verdict::kUsable ? static_cast<", weights,
                        ">(blob) : nullptr;\n", "  return static_cast<int>(verdict);"));
  interface.add(text_of("int ", prefix, "_run_with(", weights, " weights, void* arena)"),
                text_of("if (weights == nullptr) return -1;\n  mote::plan::Plan plan = ",
                        plan_initializer(model.plan, prefix, false), ";\n  mote::plan::use_weights(weights, plan);\n",
                        "  return ", prefix, "_run_plan(plan, arena, nullptr);"));
  return interface;
}

}  // namespace

std::string in_capitals(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

bool is_state(const LibraryModel& model, uint32_t input) {
  for (uint32_t pair = 0, from = 0, to = 0; mote_stored_state(model.session->model(), pair, &from, &to); ++pair) {
    if (to == input) return true;
  }
  return false;
}

void Interface::add(const std::string& signature, const std::string& body) {
  declarations += signature + ";\n";
  definitions += text_of("\nextern \"C\" ", signature, " {\n  ", body, "\n}\n");
}

Interface interface_of(const LibraryModel& model) {
  Interface whole = {.definitions = plan_source(model.plan, model.prefix)};
  const auto append = [&](const Interface& part) {
    whole.declarations += part.declarations + "\n";
    whole.definitions += part.definitions;
  };
  if (model.is_replaceable) {
    const std::string type = text_of("typedef struct ", model.prefix, "_weights ", model.prefix, "_weights;\n");
    append({type, "\n#include \"embedded/library/weights.h\"\n\n" + type});
  }
  for (uint32_t index = 0; index < model.plan.input_count; ++index) append(describe_port(model, true, index));
  for (uint32_t index = 0; index < model.plan.output_count; ++index) append(describe_port(model, false, index));
  append({"int " + model.prefix + "_run(void* arena);\n"});
  append(describe_reset(model));
  if (model.is_replaceable) append(describe_blob(model));
  return whole;
}

}  // namespace mote::firmware
