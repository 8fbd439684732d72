// One ONNX node may be several instructions, and a formula may overflow in a branch that it does not select. So values
// are judged only as they leave a node, against the values that entered it.
#include "runtime/trace/inspector.h"

#include "runtime/core/text.h"
#include "runtime/kernels/elementwise/chain.h"
#include "runtime/kernels/elementwise/map.h"
#include "runtime/math/float64.h"

namespace mote {

extern const Slot slot_elementwise, slot_cast_f16_f32, slot_cast_bf16_f32, slot_cast_e4m3fn_f32, slot_cast_e4m3fnuz_f32,
    slot_cast_e5m2_f32, slot_cast_e5m2fnuz_f32, slot_cast_e2m3_f32, slot_cast_e3m2_f32, slot_cast_e2m1_f32,
    slot_cast_e8m0_f32, slot_cast_i8_f32, slot_cast_u8_f32;

namespace {

constexpr uint32_t kNoOrigin = ~uint32_t{0};
constexpr size_t kNoElement = ~size_t{0};

constinit const Slot* const kWidenings[] = {&slot_cast_f16_f32,      &slot_cast_bf16_f32, &slot_cast_e4m3fn_f32,
                                            &slot_cast_e4m3fnuz_f32, &slot_cast_e5m2_f32, &slot_cast_e5m2fnuz_f32,
                                            &slot_cast_e2m3_f32,     &slot_cast_e3m2_f32, &slot_cast_e2m1_f32,
                                            &slot_cast_e8m0_f32,     &slot_cast_i8_f32,   &slot_cast_u8_f32};

// Zero for the integer types that no instruction turns straight into floats.
MOTE_NOINLINE double value_at(Type type, const void* data, size_t index) {
  if (type == Type::kFloat32) return element_at<float>(data, index);
  if (type == Type::kFloat64) return element_at<double>(data, index);
  if (type == Type::kInt32) return element_at<int32_t>(data, index);
  if (type == Type::kInt64) return static_cast<double>(element_at<int64_t>(data, index));
  if (type == Type::kUInt64) return static_cast<double>(element_at<uint64_t>(data, index));
  float value = 0;
  for (const Slot* cast : kWidenings) {
    if (cast->types[1] != type) continue;
    cast->apply(&value, static_cast<const uint8_t*>(data) + index * size_of(type), nullptr, nullptr, 1, 0, 0);
    break;
  }
  return value;
}

bool is_float(Type type) {
  return type == Type::kFloat32 || type == Type::kFloat64 || type == Type::kFloat16 ||
         (type >= Type::kBFloat16 && type <= Type::kFloat8E5M2FNUZ) || type == Type::kFloat8E8M0;
}

Severity severity_of(double value) {
  return value != value ? Severity::kNaN : f64::abs(value) == f64::kInfinity ? Severity::kInfinite : Severity::kFinite;
}

// An infinite constant is usually a mask, but no model means to read a NaN.
Severity passed_on(double operand, bool is_constant) {
  return is_constant && operand != operand ? Severity::kFinite : severity_of(operand);
}

// The tensor with these dimensions, of which one may be -1; or as it is, if they do not suit it.
Tensor reshaped(const Tensor& tensor, const flatbuffers::Vector<int32_t>& dims) {
  if (dims.size() == 0 || dims.size() > kMaxRank) return tensor;
  Tensor result = {.rank = static_cast<uint8_t>(dims.size())};
  size_t rest = tensor.count();
  for (const int32_t dim : dims) rest /= static_cast<size_t>(max(dim, int32_t{1}));
  for (uint32_t axis = 0; axis < dims.size(); ++axis)
    result.dims[axis] = dims[axis] < 0 ? static_cast<int32_t>(rest) : dims[axis];
  return result.count() == tensor.count() ? result : tensor;
}

// Writes an element's index after the transpose by `axes`, and returns its flat position there.
uint64_t locate(size_t element, const Tensor& shape, const flatbuffers::Vector<uint8_t>* axes, mote_nonfinite& report) {
  uint64_t position = 0;
  report.rank = shape.rank;
  for (uint32_t at = 0; at < shape.rank; ++at) {
    const int axis = static_cast<int>(axes != nullptr && axes->size() == shape.rank ? axes->Get(at) % shape.rank : at);
    const auto size = static_cast<size_t>(shape.dims[axis]);
    const size_t index = element / shape.count(axis + 1, shape.rank) % size;
    report.index[at] = static_cast<int32_t>(index);
    position = position * size + index;
  }
  return position;
}

// The values from outside its node that one element of a register depends on, each named by where it was computed.
struct Sources {
  void add(uint32_t name, double value) {
    for (uint32_t at = 0; at < count; ++at) {
      if (names[at] == name) return;
    }
    if (count == MOTE_MAX_TRACED_OPERANDS) return;
    names[count] = name;
    values[count++] = value;
  }

  double values[MOTE_MAX_TRACED_OPERANDS];
  uint32_t names[MOTE_MAX_TRACED_OPERANDS];
  uint32_t count = 0;
};

class Inspector : ProgramObserver {
 public:
  Inspector(const Model& model, const StepState& step, Fault fault, const Finding& suspect)
      : ProgramObserver{observe}, model_(model), step_(step), fault_(fault), suspect_(suspect) {}

  Finding run() {
    if (!same_text(step_.kernel->name, slot_elementwise.name)) scan_kernel_inputs();
    if (step_.program_length == 0) {
      for (int index = 0; index < step_.output_count; ++index) {
        const Tensor& output = step_.out(index);
        for (size_t i = 0, count = is_float(output.type) ? output.count() : 0; i < count; ++i) {
          judge(value_at(output.type, output.data, i), kernel_given_, kernel_origin_, 0, index, i);
        }
      }
    } else {
      replay();
    }
    if (finding_ && stage_ == 0) list_operands(kernel_sources_);
    // Operands are gathered in a second pass, since only now is it known which element matters.
    if (finding_ && stage_ != 0) {
      watched_ = element_;
      replay();
    }
    if (finding_ && confirms_suspect_) {
      finding_.report.operand_count = suspect_.report.operand_count;
      __builtin_memcpy(finding_.report.operands, suspect_.report.operands, sizeof finding_.report.operands);
    }
    return finding_;
  }

 private:
  struct Register {
    // kNoOrigin for an input of the step.
    uint32_t origin;
    // Unique to the value that it holds.
    uint32_t name;
    bool is_constant;
    Severity given[kLongestChunk];
    Sources sources;
  };

  bool is_constant(int input) const { return state_of(step_.inputs[input]).is_early; }

  // Which input elements feed which output is the kernel's secret, so the worst of them stands for all.
  void scan_kernel_inputs() {
    kernel_origin_ = step_.source->origin();
    for (int index = 0; index < step_.input_count; ++index) {
      const Tensor& input = step_.in(index);
      if (!is_float(input.type) || input.count() == 0) continue;
      double greatest = 0;
      for (size_t i = 0, count = input.count(); i < count && greatest == greatest; ++i) {
        const double value = value_at(input.type, input.data, i);
        if (!(f64::abs(value) <= f64::abs(greatest))) greatest = value;
      }
      kernel_given_ = max(kernel_given_, passed_on(greatest, is_constant(index)));
      kernel_sources_.add(static_cast<uint32_t>(2 * kMaxRegisters + step_.program_length + index), greatest);
    }
  }

  void replay() {
    Step observed = step_;  // NOLINT(cppcoreguidelines-slicing): only the kernel's part is run
    Settings settings = *step_.settings;
    --settings.steps_run;
    observed.settings = &settings;
    observed.observer = this;
    observed.error = nullptr;
    step_.kernel->run(observed, 0, step_.needs.tiles);
  }

  void list_operands(const Sources& sources) {
    finding_.report.operand_count = sources.count;
    for (uint32_t at = 0; at < sources.count; ++at) finding_.report.operands[at] = sources.values[at];
  }

  // Keeps the finding of the earliest stage (0 for the kernel, then each instruction) and, within it, the lowest index.
  MOTE_NOINLINE void judge(double value, Severity given, uint32_t origin, uint32_t stage, int output, size_t element) {
    const bool confirms = suspect_ && suspect_.origin == origin && given > suspect_.given;
    if (confirms) given = suspect_.given;
    if (given > fault_.tolerated || severity_of(value) != fault_.made || watched_ != kNoElement) return;
    if (finding_ && (stage > stage_ || output > output_)) return;

    const Tensor& tensor = step_.out(output);
    Finding found = {.origin = origin, .given = given, .tensor = stage == step_.program_length ? &tensor : nullptr};
    found.report.value = value;
    const fb::Origin* node = step_.program_length != 0 ? origin_of(model_, origin) : nullptr;
    const bool was_moved = node != nullptr && node->dims() != nullptr;
    found.order = was_moved
                      ? locate(element, reshaped(tensor, *node->dims()), node->source_axes(), found.report)
                      : locate(element, tensor, output == 0 ? step_.source->source_axes() : nullptr, found.report);
    if (finding_ && stage == stage_ && found.order >= finding_.order) return;
    finding_ = found;
    stage_ = stage;
    output_ = output;
    element_ = element;
    confirms_suspect_ = confirms;
  }

  // Whether the result of the instruction at `position` is the step's, or is read by another node.
  bool leaves_node(uint32_t position) const {
    const Instruction& writer = step_.program[position];
    for (uint32_t at = position + 1; at < step_.program_length; ++at) {
      const Instruction& reader = step_.program[at];
      const uint8_t operands[] = {reader.a, reader.b, reader.c};
      for (int index = 0; index < operand_count(reader); ++index) {
        if (operands[index] == writer.out && reader.origin != writer.origin) return true;
      }
      if (reader.out == writer.out) return false;
    }
    return position + 1 == step_.program_length;
  }

  int operand_count(const Instruction& instruction) const {
    const Type* types = step_.slots[instruction.slot]->types;
    return types[3] != Type::kUndefined ? 3 : types[2] != Type::kUndefined ? 2 : 1;
  }

  void start_chunk() {
    for (uint32_t index = 0; index < kMaxRegisters; ++index) {
      registers_[index].origin = index == 0 ? kernel_origin_ : kNoOrigin;
      registers_[index].name = index;
      const int input = index == 0 ? 0 : step_.input_count + static_cast<int>(index) - 1;
      registers_[index].is_constant = index == 0 ? kernel_origin_ == kNoOrigin && is_constant(0)
                                                 : index <= step_.program_input_count && is_constant(input);
    }
    for (Severity& given : registers_[0].given) given = kernel_given_;
    registers_[0].sources = kernel_sources_;
  }

  static void observe(ProgramObserver& self, const Step&, const Instruction& instruction, const void* const operands[3],
                      size_t offset, size_t count) {
    static_cast<Inspector&>(self).follow(instruction, operands, offset, count);
  }

  void follow(const Instruction& instruction, const void* const operands[3], size_t offset, size_t count) {
    const auto position = static_cast<uint32_t>(&instruction - step_.program);
    if (position == 0) start_chunk();
    const Slot& slot = *step_.slots[instruction.slot];
    const uint8_t numbers[] = {instruction.a, instruction.b, instruction.c};
    const int arity = operand_count(instruction);
    const bool selects = arity == 3 && slot.types[1] == Type::kBool;
    const bool is_judged = leaves_node(position);
    double results[kLongestChunk];
    slot.apply(results, operands[0], operands[1], operands[2], count, instruction.alpha, instruction.beta);

    Register& out = registers_[instruction.out];
    for (size_t i = 0; i < count; ++i) {
      const bool is_watched = offset + i == watched_;
      Severity given = Severity::kFinite;
      Sources sources;
      for (int index = 0; index < arity; ++index) {
        const Register& in = registers_[numbers[index]];
        const double value = value_at(slot.types[index + 1], operands[index], i);
        const bool enters = in.origin != instruction.origin;
        if (enters && numbers[index] == 0 && kernel_origin_ != kNoOrigin) {
          judge(value, kernel_given_, kernel_origin_, 0, 0, offset + i);
        }
        // A comparison passes nothing on, and a selection only what it selects.
        if (slot.types[0] == Type::kBool || (selects && index != (element_at<Bool>(operands[0], i) ? 1 : 2))) continue;
        given = max(given, enters ? passed_on(value, in.is_constant) : in.given[i]);
        if (is_watched && enters) sources.add(in.name, value);
        for (uint32_t at = 0; is_watched && !enters && at < in.sources.count; ++at) {
          sources.add(in.sources.names[at], in.sources.values[at]);
        }
      }
      out.given[i] = given;
      if (is_watched) out.sources = sources;
      if (is_watched && position + 1 == stage_) list_operands(sources);
      if (is_judged) judge(value_at(slot.types[0], results, i), given, instruction.origin, position + 1, 0, offset + i);
    }
    out.origin = instruction.origin;
    out.is_constant = false;
    out.name = kMaxRegisters + position;
  }

  const Model& model_;
  const StepState& step_;
  const Fault fault_;
  const Finding& suspect_;

  uint32_t kernel_origin_ = kNoOrigin;
  Severity kernel_given_ = Severity::kFinite;
  Sources kernel_sources_;
  Register registers_[kMaxRegisters];

  Finding finding_;
  uint32_t stage_ = 0;
  int output_ = 0;
  size_t element_ = 0;
  bool confirms_suspect_ = false;
  size_t watched_ = kNoElement;
};

}  // namespace

const fb::Origin* origin_of(const Model& model, uint32_t origin) {
  const auto* origins = model.file->origins();
  return origins != nullptr && origin < origins->size() ? origins->Get(origin) : nullptr;
}

Finding inspect(const Model& model, const StepState& step, Fault fault, const Finding& suspect) {
  return Inspector(model, step, fault, suspect).run();
}

}  // namespace mote
