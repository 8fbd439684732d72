#include "converter/graph/evaluate.h"

#include "converter/graph/program.h"

namespace mote::convert {
namespace {

// A node as the runtime would present it to its kernel.
class Call {
 public:
  Call(const Node& node, const std::vector<Array>& inputs, const std::vector<Type>& types,
       Settings settings = {.deterministic = true})
      : kernel_(node.kernel->code),
        tensors_(inputs.size() + types.size()),
        program_(assemble(node, [&](const SlotInfo* slot) { return add_slot(slot); })),
        settings_(settings) {
    for (size_t index = 0; index < inputs.size(); ++index) {
      const bool present = inputs[index].type != Type::kUndefined;
      operands_.push_back(present ? &tensors_[index] : nullptr);
      if (present) describe(inputs[index], tensors_[index]);
      if (inputs[index].bytes) step_.readable_inputs |= 1U << index;
    }
    for (size_t index = 0; index < types.size(); ++index) {
      operands_.push_back(&tensors_[inputs.size() + index]);
      operands_.back()->type = types[index];
    }
    for (const SlotInfo* helper : node.helpers) helpers_.push_back(add_slot(helper));
    if (node.widen != nullptr) step_.widen = node.widen->code;

    step_.inputs = operands_.data();
    step_.outputs = operands_.data() + inputs.size();
    step_.input_count = static_cast<uint8_t>(inputs.size() - static_cast<size_t>(node.program_inputs));
    step_.program_input_count = static_cast<uint8_t>(node.program_inputs);
    step_.output_count = static_cast<uint8_t>(types.size());
    step_.params = node.params.empty() ? nullptr : node.params.data();
    step_.params_bytes = static_cast<uint32_t>(node.params.size());
    step_.program = program_.data();
    step_.program_length = static_cast<uint32_t>(program_.size());
    step_.helpers = helpers_.data();
    step_.helper_count = static_cast<uint8_t>(helpers_.size());
    step_.slots = slots_.data();
    step_.settings = &settings_;
    step_.error = &error_;
    if (!prepare_step(*kernel_, step_)) invalid(error_.message);
  }

  const Needs& needs() const { return step_.needs; }

  size_t output_bytes() const { return step_.out().bytes(); }

  std::vector<Ints> shapes() const {
    std::vector<Ints> shapes;
    shapes.reserve(step_.output_count);
    for (int index = 0; index < step_.output_count; ++index) {
      shapes.emplace_back(step_.out(index).dims, step_.out(index).dims + step_.out(index).rank);
    }
    return shapes;
  }

  std::vector<Array> run() {
    std::vector<Array> results;
    bool any_elements = false;
    for (Ints& shape : shapes()) {
      Tensor& output = *step_.outputs[results.size()];
      results.push_back(Array::of_bytes(output.type, std::move(shape), Bytes(output.bytes())));
      output.data = const_cast<uint8_t*>(results.back().bytes->data());
      any_elements |= output.count() != 0;
    }
    Bytes scratch(step_.needs.scratch_bytes + 16);
    step_.scratch = scratch.data() + -reinterpret_cast<uintptr_t>(scratch.data()) % 16;
    if (any_elements && !kernel_->run(step_, 0, step_.needs.tiles)) invalid(error_.message);
    step_.scratch = nullptr;
    return results;
  }

 private:
  static void describe(const Array& array, Tensor& tensor) {
    Shape shape;
    for (const int64_t dim : array.dims) shape.push(dim);
    if (!shape.fits(array.type)) {
      throw Error(ErrorCode::kLimitExceeded,
                  text_of("shape ", array.dims, " is beyond the limits of rank 8 and 2 GiB"));
    }
    tensor.type = array.type;
    tensor.rank = static_cast<uint8_t>(shape.rank);
    for (int axis = 0; axis < shape.rank; ++axis) tensor.dims[axis] = static_cast<int32_t>(shape.dims[axis]);
    if (array.bytes) tensor.data = const_cast<uint8_t*>(array.bytes->data());
  }

  uint16_t add_slot(const SlotInfo* slot) {
    slots_.push_back(slot->code);
    return static_cast<uint16_t>(slots_.size() - 1);
  }

  const Slot* kernel_;
  std::vector<const Slot*> slots_;
  std::vector<Tensor> tensors_;
  std::vector<Instruction> program_;
  std::vector<Tensor*> operands_;
  std::vector<uint16_t> helpers_;
  Settings settings_;
  mote_error error_ = {};
  Step step_;
};

std::vector<Array> described_inputs(const Node& node) {
  std::vector<Array> inputs;
  inputs.reserve(node.inputs.size());
  for (const Value input : node.inputs)
    inputs.push_back(input ? Array{input.type(), input.dims(), input->bytes, {}} : Array{});
  return inputs;
}

}  // namespace

bool has_known_shapes(const Node& node) {
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    const Value input = node.inputs[index];
    if (!input) continue;
    if (!input->ranked || !all_known(input.dims())) return false;
    if (node.primitive->shape_depends_on(index) && !input.is_constant()) return false;
  }
  return true;
}

std::vector<Ints> output_shapes(const Node& node, const std::vector<Type>& types, uint64_t* multiply_adds) {
  const Call call(node, described_inputs(node), types);
  if (multiply_adds != nullptr) *multiply_adds = call.needs().multiply_adds;
  return call.shapes();
}

Needs needs_of(const Node& node, bool frugal) {
  if (!has_known_shapes(node)) return {};
  std::vector<Type> types;
  for (const Value output : node.outputs) types.push_back(output.type());
  return Call(node, described_inputs(node), types, {.frugal = frugal}).needs();
}

std::vector<Array> evaluate(const Node& node, const std::vector<Array>& inputs, const std::vector<Type>& types) {
  Call call(node, inputs, types);
  // A view of the whole shares its bytes.
  if (call.needs().is_view && call.output_bytes() == inputs[0].bytes->size()) {
    return {{types[0], call.shapes()[0], inputs[0].bytes, {}}};
  }
  return call.run();
}

}  // namespace mote::convert
