// Slot names are the only text that comes from the model, and loading it has shown each to be one of the runtime's.
#include "firmware/generate.h"

#include <algorithm>

#include "converter/host/slots.h"
#include "embedded/firmware/protocol.h"
#include "firmware/host/messages.h"
#include "runtime/core/model.h"

namespace mote::firmware {
namespace {

constexpr const char* kHeading = "// Written by mote firmware.\n";

// The linker script measures the model by these sections. Code that may be loaded anywhere cannot keep its pointers
// among constants.
constexpr const char* kSectionMacro = R"(
#if defined(__ELF__) && !defined(__PIC__)
#define MOTE_MODEL_SECTION(name) [[gnu::section(".rodata.mote_model." #name)]]
#else
#define MOTE_MODEL_SECTION(name)
#endif
)";

std::string in_model_section(const std::string& name) { return "MOTE_MODEL_SECTION(" + name + ") "; }

// As a string literal, which compiles many times faster than a list of numbers.
std::string byte_array(const std::string& name, const convert::Bytes& bytes) {
  constexpr size_t kBytesInLine = 28;
  std::string text = text_of("alignas(16) ", in_model_section(name), "extern const uint8_t ", name, "[] =\n    \"");
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i != 0 && i % kBytesInLine == 0) text += "\"\n    \"";
    text += '\\';
    for (const int shift : {6, 3, 0}) text += static_cast<char>('0' + (bytes[i] >> shift & 7));
  }
  return text + "\";\n";
}

// C++ has no empty arrays, so an empty table gets one entry.
template <class Entry, class Spell>
std::string table(const char* type, const std::string& name, const std::vector<Entry>& entries, size_t in_line,
                  const Spell& spell) {
  std::string text = text_of(in_model_section(name), "constinit ", type, " const ", name, "[] = {");
  for (size_t i = 0; i < entries.size(); ++i)
    text += text_of(i % in_line == 0 ? "\n    " : " ", spell(entries[i]), ",");
  return text + (entries.empty() ? "{}};\n" : "\n};\n");
}

template <class... Fields>
std::string braced(const Fields&... fields) {
  std::string text;
  ((text += text_of(text.empty() ? "{" : ", ", fields)), ...);
  return text + "}";
}

std::string tables(const FixedPlan& plan, const std::string& name) {
  const auto number = [](auto value) { return value; };
  const auto tensor = [](const plan::TensorEntry& entry) {
    return braced(uint32_t{entry.offset}, uint32_t{entry.in_arena}, entry.dims_at, entry.rank,
                  text_of("mote::Type{", static_cast<int>(entry.type), "}"));
  };
  const auto step = [](const plan::StepEntry& entry) {
    return braced(entry.params_at, entry.program_at, entry.scratch_at, entry.scratch_bytes, entry.tiles, entry.number,
                  entry.kernel, entry.widen, entry.program_length, entry.input_count, entry.program_input_count,
                  entry.output_count, entry.helper_count);
  };
  const auto slot = [](const std::string& id) { return id.empty() ? "nullptr" : "&mote::slot_" + id; };
  return table("int32_t", name + "_dims", plan.dims, 16, number) +
         table("mote::plan::TensorEntry", name + "_tensors", plan.tensors, 2, tensor) +
         table("uint16_t", name + "_operands", plan.operands, 16, number) +
         table("mote::plan::StepEntry", name + "_steps", plan.steps, 1, step) +
         table("const mote::Slot*", name + "_slots", plan.slots, 1, slot);
}

std::string run_function(const FixedPlan& plan, const std::string& name) {
  int operands = 1;
  for (const plan::StepEntry& step : plan.steps) {
    operands = std::max(operands, step.input_count + step.program_input_count + step.output_count);
  }
  // Only a model that draws random numbers has anything to remember from one run to the next.
  const bool is_random = std::ranges::any_of(convert::all_slots(), [&](const SlotInfo* slot) {
    return slot->contract->is_random && std::ranges::count(plan.slots, slot->name) != 0;
  });
  return text_of("int ", name,
                 "_run_plan(const mote::plan::Plan& plan, void* arena, mote::plan::Observer observer) {\n",
                 is_random ? "  static uint64_t runs;\n" : "", "  mote::Tensor tensors[", operands,
                 "];\n  mote::Tensor* pointers[", operands, "];\n",
                 "  return mote::plan::run(plan, static_cast<uint8_t*>(arena), tensors, pointers, ",
                 is_random ? text_of("runs++ * ", plan.file_step_count) : "0", ", observer);\n}\n\n", "int ", name,
                 "_run(void* arena) { return ", name, "_run_plan(", name, "_plan, arena, nullptr); }\n");
}

std::string checksum_definition(const convert::Session& session) {
  return text_of("#include \"embedded/firmware/engine.h\"\nconst uint32_t mote::firmware::kModelChecksum = ",
                 model_checksum(session), "U;\n");
}

}  // namespace

std::string plan_initializer(const FixedPlan& plan, const std::string& name, bool with_tables) {
  const auto table = [&](const char* ending) { return with_tables ? name + ending : "nullptr"; };
  return braced(table("_data"), table("_dims"), table("_tensors"), table("_operands"), table("_steps"), name + "_slots",
                plan.input_count, plan.output_count, plan.steps.size(), plan.deterministic ? "true" : "false",
                text_of(plan.seed, "U"));
}

std::string plan_source(const FixedPlan& plan, const std::string& name) {
  std::string text = text_of(kHeading, "#include \"embedded/plan/plan.h\"\n", kSectionMacro, "\nnamespace mote {\n");
  for (const std::string& slot : plan.slots) {
    if (!slot.empty()) text += "extern const Slot slot_" + slot + ";\n";
  }
  text +=
      "}  // namespace mote\n\n" + tables(plan, name) + "\nextern \"C\" {\n\n" + byte_array(name + "_data", plan.data);
  text += text_of("\n", in_model_section(name + "_plan"), "extern constinit const mote::plan::Plan ", name,
                  "_plan = ", plan_initializer(plan, name, true), ";\n\n");
  return text + run_function(plan, name) + "\n}  // extern \"C\"\n";
}

std::string fixed_image_source(const FixedPlan& plan, const convert::Session& session) {
  return text_of(plan_source(plan, "image"), checksum_definition(session),
                 "extern \"C\" const uint32_t image_arena_bytes = ", plan.arena_bytes, "U;\n");
}

std::string complete_image_source(const convert::Session& session) {
  const mote_options& options = session.model()->options;
  return text_of(kHeading, kSectionMacro,
                 "#define MOTE_SLOTS_FILE \"image_slots.def\"\n#include \"runtime/core/slot_table.cpp\"\n",
                 checksum_definition(session), "extern \"C\" {\n", byte_array("image_file", session.file()),
                 "extern const uint32_t image_file_bytes = ", session.file().size(), ";\n",
                 "extern const mote_options image_options = {.size = sizeof(mote_options), .deterministic = ",
                 options.deterministic ? "true" : "false",
                 ", .frugal = true, .max_loop_iterations = ", options.max_loop_iterations, "U, .seed = ", options.seed,
                 "U};\n}\n");
}

std::string slot_list(const convert::Session& session) {
  std::string text = kHeading;
  for (const auto* slot : *session.model()->file->slots()) text += text_of("MOTE_SLOT(", slot->c_str(), ")\n");
  return text;
}

uint32_t model_checksum(const convert::Session& session) {
  uint32_t checksum = protocol::kChecksumStart;
  for (const uint8_t byte : session.file()) checksum = protocol::checksum_with(checksum, byte);
  return checksum;
}

}  // namespace mote::firmware
