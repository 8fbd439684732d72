#include "runtime/kernels/elementwise/chain.h"

#include "format/contracts/functions.h"
#include "runtime/kernels/movement/strided.h"

namespace mote {

// How one input is read. Broadcast to the output and seen flat, it is a row of `length` elements, repeated `repeats`
// times, and then another such row from wherever the outer axes lead.
struct Chain::Source {
  const uint8_t* data;
  uint32_t element_size;
  uint32_t length;
  uint32_t repeats;
  // What the buffer holds: the row at this offset, repeated to at least this many elements.
  uint32_t filled_from;
  uint32_t filled;
  uint32_t outer_rank;
  uint32_t outer_dims[kMaxRank];
  uint32_t outer_strides[kMaxRank];
};

namespace {

// Fixed, so that scratch is the same size on every target.
constexpr size_t kSourceBytes = 96;
static_assert(sizeof(Chain::Source) <= kSourceBytes);

// Shorter stretches than this are not worth a pass through the program, and are gathered instead.
constexpr uint32_t kShortestStretch = 16;
constexpr size_t kElementsPerTile = 16384;

// Scratch holds the sources, a double-length buffer for each input that is broadcast, and the temporaries.
struct Layout {
  explicit Layout(const Step& step) : inputs(step.program_input_count + 1U) {
    for (uint32_t at = 0; at < step.program_length; ++at) {
      const Instruction& instruction = step.program[at];
      if (at + 1 < step.program_length) registers = max<size_t>(registers, instruction.out + 1U);
      for (const Type type : step.slots[instruction.slot]->types) widest = max(widest, size_of(type));
    }
    for (uint32_t at = 0; at < step.input_count + step.program_input_count; ++at) {
      if (step.inputs[at] != nullptr && (at == 0 || at >= step.input_count)) {
        widest = max(widest, size_of(step.inputs[at]->type));
      }
    }
    chunk = min<size_t>(round_up<size_t>(step.out().count(), 16), step.settings->frugal ? 32 : kLongestChunk);
  }

  size_t register_bytes() const { return chunk * widest; }
  size_t temporaries_offset() const { return inputs * (kSourceBytes + 2 * register_bytes()); }
  size_t bytes() const { return temporaries_offset() + (max(registers, inputs) - inputs) * register_bytes(); }

  size_t inputs;
  size_t registers = 0;
  size_t widest = 1;
  size_t chunk = 0;
};

const Tensor& program_input(const Step& step, size_t index) { return *step.inputs[step.input_count + index]; }

void describe(const Tensor& input, const Tensor& output, Chain::Source& source) {
  source.data = input.as<uint8_t>();
  source.element_size = static_cast<uint32_t>(size_of(input.type));
  source.length = source.repeats = 1;
  source.filled = source.filled_from = source.outer_rank = 0;
  uint32_t stride = 1;
  for (int index = 0; index < output.rank; ++index) {
    const auto dim = static_cast<uint32_t>(output.dim_from_end(index));
    const bool is_broadcast = input.dim_from_end(index) == 1;
    if (dim == 1) continue;
    if (source.outer_rank == 0 && is_broadcast) {
      source.repeats *= dim;
    } else if (source.outer_rank == 0 && source.repeats == 1) {
      source.length *= dim;
    } else {
      source.outer_dims[source.outer_rank] = dim;
      source.outer_strides[source.outer_rank++] = is_broadcast ? 0 : stride;
    }
    if (!is_broadcast) stride *= dim;
  }
}

uint32_t row_offset(const Chain::Source& source, uint32_t row) {
  uint32_t offset = 0;
  for (uint32_t axis = 0; axis < source.outer_rank; ++axis) {
    offset += row % source.outer_dims[axis] * source.outer_strides[axis];
    row /= source.outer_dims[axis];
  }
  return offset;
}

const uint8_t* gather(const Chain::Source& source, uint32_t position, uint32_t count, uint8_t* buffer) {
  const uint32_t period = source.length * source.repeats;
  const size_t size = source.element_size;
  for (uint32_t done = 0, row = position / period, within = position % period; done < count; ++row, within = 0) {
    const uint8_t* elements = source.data + row_offset(source, row) * size;
    for (uint32_t at = within % source.length; within < period && done < count; ++within, ++done) {
      copy_element(buffer + done * size, elements + at * size, size);
      if (++at == source.length) at = 0;
    }
  }
  return buffer;
}

// The elements from `position` on. Lowers `count` to as many as lie together.
const uint8_t* fetch(Chain::Source& source, uint32_t position, uint32_t& count, uint32_t chunk, uint8_t* buffer) {
  const size_t size = source.element_size;
  if (source.repeats == 1) return source.data + position * size;
  const uint32_t period = source.length * source.repeats;
  uint32_t offset = 0;
  if (source.outer_rank != 0) {
    if (period < kShortestStretch) return gather(source, position, count, buffer);
    offset = row_offset(source, position / period);
    count = min(count, period - position % period);
  }
  const uint32_t start = source.length == 1 ? 0 : position % source.length;
  const uint8_t* row = source.data + offset * size;
  if (source.length >= chunk / 2 || start + count <= source.length) {
    count = min(count, source.length - start);
    return row + start * size;
  }
  if (source.filled_from != offset || source.filled < start + count) {
    source.filled_from = offset;
    source.filled = min(period, source.length + count);
    repeat_bytes(buffer, row, source.length * size, source.filled * size);
  }
  return buffer + start * size;
}

bool check_program(const Step& step, Type (&types)[kMaxRegisters]) {
  for (uint32_t at = 0; at < step.program_length; ++at) {
    const Instruction& instruction = step.program[at];
    const Slot& slot = *step.slots[instruction.slot];
    const uint8_t operands[] = {instruction.a, instruction.b, instruction.c};
    if (instruction.out <= step.program_input_count || instruction.out >= kMaxRegisters) return false;
    for (int index = 0; index < 3; ++index) {
      const Type wanted = slot.types[index + 1];
      if (operands[index] >= kMaxRegisters) return false;
      if (wanted == Type::kUndefined) continue;
      // Functions that only move bits serve every type of their width.
      if (size_of(types[operands[index]]) != size_of(wanted)) return false;
      if (operands[index] == instruction.out && size_of(wanted) < size_of(slot.types[0])) return false;
    }
    types[instruction.out] = slot.types[0];
  }
  return true;
}

bool prepare_elementwise(Step& step) {
  if (!step.has(0) || step.input_count != 1 || step.program_length == 0) return step.malformed();
  Shape shape = step.in(0);
  for (int index = 0; index < step.program_input_count; ++index) {
    const Tensor& input = program_input(step, index);
    if (!shape.broadcast(input)) return step.fail("shapes % and % do not broadcast", shape, input);
  }
  if (!prepare_chain(step, step.in(0).type, shape)) return false;
  const size_t count = step.out().count();
  step.needs.tiles = static_cast<uint32_t>(ceil_div(count, kElementsPerTile));
  for (int index = 0; index <= step.program_input_count; ++index) {
    if (step.inputs[index]->count() == count) step.needs.in_place |= 1U << index;
  }
  return true;
}

bool run_elementwise(const Step& step, uint32_t begin, uint32_t end) {
  const size_t offset = begin * kElementsPerTile;
  Chain(step).finish(nullptr, offset, min(end * kElementsPerTile, step.out().count()) - offset);
  return true;
}

}  // namespace

bool prepare_chain(Step& step, Type type, const Shape& shape) {
  if (step.program_length == 0) return step.set_output(0, type, shape);
  if (step.program_input_count > kMaxProgramInputs) return step.malformed();
  Type types[kMaxRegisters] = {type};
  for (int index = 0; index < step.program_input_count; ++index) types[index + 1] = program_input(step, index).type;
  if (!check_program(step, types)) return step.malformed();
  const Type result = types[step.program[step.program_length - 1].out];
  if (size_of(result) != size_of(step.out().type)) return step.malformed();
  // Both the kernel's results and the output must be within the size limit.
  if (!shape.fits(type)) return step.fail("the result's shape % is negative or beyond the limits", shape);
  if (!step.set_output(0, step.out().type, shape)) return false;
  for (int index = 0; index < step.program_input_count; ++index) {
    const Tensor& input = program_input(step, index);
    for (int axis = 0; axis < input.rank; ++axis) {
      const int32_t dim = input.dim_from_end(axis);
      if (dim != 1 && dim != step.out().dim_from_end(axis)) {
        return step.fail("shapes % and % do not broadcast", shape, input);
      }
    }
  }
  return step.reserve(Layout(step).bytes());
}

Chain::Chain(const Step& step) : step_(step), scratch_end_(step.scratch), result_size_(size_of(step.out().type)) {
  if (step.program_length == 0) return;
  const Layout layout(step);
  sources_ = reinterpret_cast<Source*>(step.scratch);
  temporaries_ = step.scratch + layout.temporaries_offset();
  scratch_end_ = step.scratch + round_up<size_t>(layout.bytes(), 16);
  chunk_ = layout.chunk;
  register_bytes_ = layout.register_bytes();
  // Register 0 is described when it is first read from input 0.
  sources_[0].element_size = 0;
  for (size_t index = 1; index < layout.inputs; ++index)
    describe(program_input(step, index - 1), step.out(), sources_[index]);

  // The kernel's type is that of the first operand that reads register 0.
  for (uint32_t at = 0; at < step.program_length; ++at) {
    const Instruction& instruction = step.program[at];
    const Type* types = step.slots[instruction.slot]->types;
    const Type type = instruction.a == 0                                   ? types[1]
                      : instruction.b == 0 && types[2] != Type::kUndefined ? types[2]
                      : instruction.c == 0                                 ? types[3]
                                                                           : Type::kUndefined;
    result_size_ = size_of(type);
    if (result_size_ != 0) break;
  }
}

void Chain::finish(const void* results, size_t offset, size_t count) {
  const Step& step = step_;
  const size_t output_size = size_of(step.out().type);
  uint8_t* output = step.out().as<uint8_t>() + offset * output_size;
  if (step.program_length == 0) {
    if (results != output) __builtin_memcpy(output, results, count * output_size);
    return;
  }
  if (results == nullptr && sources_[0].element_size == 0) describe(step.in(0), step.out(), sources_[0]);

  const size_t inputs = step.program_input_count + 1U;
  uint8_t* const buffers = temporaries_ - inputs * 2 * register_bytes_;
  const Instruction* const last = step.program + step.program_length - 1;
  const void* registers[kMaxRegisters];
  for (size_t done = 0; done < count;) {
    auto length = static_cast<uint32_t>(min(chunk_, count - done));
    if (results != nullptr) registers[0] = static_cast<const uint8_t*>(results) + done * result_size_;
    for (size_t index = results != nullptr ? 1 : 0; index < inputs; ++index) {
      registers[index] = fetch(sources_[index], static_cast<uint32_t>(offset + done), length,
                               static_cast<uint32_t>(chunk_), buffers + index * 2 * register_bytes_);
    }
    for (const Instruction* instruction = step.program; instruction <= last; ++instruction) {
      const Slot& slot = *step.slots[instruction->slot];
      const void* const operands[] = {registers[instruction->a],
                                      slot.types[2] != Type::kUndefined ? registers[instruction->b] : nullptr,
                                      slot.types[3] != Type::kUndefined ? registers[instruction->c] : nullptr};
      void* result = instruction == last ? output + done * output_size
                                         : temporaries_ + (instruction->out - inputs) * register_bytes_;
      if (step.observer != nullptr)
        step.observer->before(*step.observer, step, *instruction, operands, offset + done, length);
      slot.apply(result, operands[0], operands[1], operands[2], length, instruction->alpha, instruction->beta);
      registers[instruction->out] = result;
    }
    done += length;
  }
}

MOTE_KERNEL(elementwise, prepare_elementwise, run_elementwise);

}  // namespace mote
