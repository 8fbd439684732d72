// Checks a file's structure and the meaning of everything that the executor itself relies on. Each kernel's `prepare`
// checks the rest.
#include "runtime/core/loader.h"

#include <new>

#include "runtime/core/flavours.h"
#include "runtime/core/state.h"

namespace mote {
namespace {

static_assert(sizeof(Instruction) == sizeof(fb::Instruction));
static_assert(kMaxRank == MOTE_MAX_RANK);

constexpr uint32_t kDefaultLoopIterations = 10'000'000;
// Only files beyond 2 GiB have segments, and no 32-bit target can hold one.
constexpr bool kReadsSegments = sizeof(size_t) > 4;
constexpr uint32_t kMaxThreads = 256;
constexpr uint32_t kMaxProgramLength = 256;

template <class Vector>
uint32_t size_or_zero(const Vector* vector) {
  return vector != nullptr ? vector->size() : 0;
}

bool is_aligned(const void* pointer, size_t alignment) { return reinterpret_cast<uintptr_t>(pointer) % alignment == 0; }

mote_status check_structure(const uint8_t* file, size_t bytes, mote_error* error) {
  if (bytes < 8 || !fb::ModelBufferHasIdentifier(file)) {
    say(error, bytes == 0 ? "the model file is empty" : "this is not a .mote file");
    return MOTE_INVALID_MODEL;
  }
  flatbuffers::Verifier::Options limits;
  // Tables may be shared, but a file cannot make the verifier visit more than it could hold.
  limits.max_tables = static_cast<uint32_t>(min<size_t>(bytes, UINT32_MAX));
  bool intact = kReadsSegments || bytes < FLATBUFFERS_MAX_BUFFER_SIZE;
  if (intact) {
    flatbuffers::Verifier verifier(file, kReadsSegments ? min<size_t>(bytes, FLATBUFFERS_MAX_BUFFER_SIZE - 1) : bytes,
                                   limits);
    intact = fb::VerifyModelBuffer(verifier);
  }
  if (!intact) {
    say(error, "the .mote file is damaged or cut short");
    return MOTE_INVALID_MODEL;
  }
  const uint32_t version = fb::GetModel(file)->version();
  if (version > MOTE_FORMAT_VERSION) {
    say(error, "the file has format % but this runtime reads up to %: upgrade mote", version, MOTE_FORMAT_VERSION);
    return MOTE_NEWER_FORMAT;
  }
  return MOTE_OK;
}

class Loader {
 public:
  Loader(const uint8_t* start, size_t size, mote_error* error)
      : start_(start), size_(size), file_(*fb::GetModel(start)), error_(error) {}

  uint64_t fixed_bytes() const {
    uint64_t pointers = file_.slots()->size();
    for (const fb::Step* step : *file_.steps())
      pointers += size_or_zero(step->inputs()) + size_or_zero(step->outputs());
    return round_up<uint64_t>(sizeof(Model) + tensor_count() * sizeof(TensorState) +
                                  uint64_t{file_.steps()->size()} * sizeof(StepState) + pointers * sizeof(void*),
                              Heap::kAlignment);
  }

  mote_status load(Model& model) {
    model_ = &model;
    model.file = &file_;
    model.tensor_count = static_cast<uint32_t>(tensor_count());
    model.step_count = file_.steps()->size();
    model.tensors = reinterpret_cast<TensorState*>(&model + 1);
    model.steps = reinterpret_cast<StepState*>(model.tensors + model.tensor_count);
    slots_ = reinterpret_cast<const Slot**>(model.steps + model.step_count);
    operands_ = reinterpret_cast<Tensor**>(model.steps + model.step_count) + file_.slots()->size();

    if (!find_slots()) return MOTE_MISSING_KERNEL;
    if (load_tensors() && load_ports(*file_.inputs(), true) && find_blocks() && load_steps() &&
        load_ports(*file_.outputs(), false) && load_state()) {
      return MOTE_OK;
    }
    say(error_, "the model file is malformed, in % %", subject_, index_);
    return MOTE_INVALID_MODEL;
  }

 private:
  uint64_t tensor_count() const { return uint64_t{file_.constants()->size()} + file_.variables()->size(); }

  TensorState* tensor_at(int32_t number) const {
    return static_cast<uint32_t>(number) < model_->tensor_count ? &model_->tensors[number] : nullptr;
  }

  const Slot* slot_at(uint32_t index, Role role) const {
    return index < file_.slots()->size() && slots_[index]->role == role ? slots_[index] : nullptr;
  }

  bool find_slots() {
    bool complete = true;
    for (uint32_t index = 0; index < file_.slots()->size(); ++index) {
      const char* name = file_.slots()->Get(index)->c_str();
      if ((slots_[index] = find_slot_for(model_->settings, name)) != nullptr) continue;
      say(error_, complete ? "this runtime is trimmed or too old, and lacks the kernels %" : ", %", name);
      complete = false;
    }
    return complete;
  }

  bool load_segment(uint64_t offset, TensorState& tensor) const {
    if (offset == 0 || offset > size_ || offset % 8 != 0) return false;
    tensor.data = const_cast<uint8_t*>(start_) + offset;
    return Shape(tensor).fits(tensor.type) && tensor.bytes() <= size_ - offset;
  }

  bool load_constant(const fb::Constant& source, TensorState& tensor) const {
    tensor.type = static_cast<Type>(source.type());
    tensor.storage = Storage::kConstant;
    tensor.is_early = true;
    const uint32_t rank = size_or_zero(source.dims());
    if (rank > kMaxRank) return false;
    tensor.rank = static_cast<uint8_t>(rank);
    for (uint32_t axis = 0; axis < rank; ++axis) tensor.dims[axis] = source.dims()->Get(axis);
    if (source.data() == nullptr) return kReadsSegments && load_segment(source.offset(), tensor);
    // FlatBuffers does not align an empty vector.
    tensor.data = source.data()->size() == 0 ? static_cast<void*>(model_) : const_cast<uint8_t*>(source.data()->data());
    return Shape(tensor).fits(tensor.type) && tensor.bytes() == source.data()->size() &&
           (tensor.bytes() == 0 || is_aligned(tensor.data, size_of(tensor.type)));
  }

  bool load_tensors() {
    subject_ = "tensor";
    const uint32_t constants = file_.constants()->size();
    for (index_ = 0; index_ < model_->tensor_count; ++index_) {
      TensorState& tensor = *new (&model_->tensors[index_]) TensorState;
      if (index_ < constants) {
        if (!load_constant(*file_.constants()->Get(index_), tensor)) return false;
        continue;
      }
      // Empty until written, but never null, so that copying no bytes is defined.
      tensor.data = model_;
      tensor.rank = 1;
      tensor.type = static_cast<Type>(file_.variables()->Get(index_ - constants));
      if (size_of(tensor.type) == 0) return false;
    }
    return true;
  }

  bool load_ports(const flatbuffers::Vector<flatbuffers::Offset<fb::Port>>& ports, bool are_inputs) {
    subject_ = are_inputs ? "input" : "output";
    for (index_ = 0; index_ < ports.size(); ++index_) {
      const fb::Port& port = *ports.Get(index_);
      const uint32_t parts = port.tensors()->size();
      if (parts == 0 || parts > kMaxOperands || size_or_zero(port.dims()) > kMaxRank) return false;
      if (port.type() > fb::Type::MAX || port.key_type() > fb::Type::MAX) return false;
      const bool is_plain = port.containers() == nullptr && port.type() != fb::Type::String;
      for (const int32_t number : *port.tensors()) {
        TensorState* tensor = tensor_at(number);
        if (tensor == nullptr || (is_plain && (parts != 1 || tensor->type != static_cast<Type>(port.type()))))
          return false;
        if (are_inputs && tensor->storage != Storage::kFrame) return false;
        if (tensor->storage == Storage::kFrame) tensor->storage = Storage::kHeap;
        tensor->is_input |= are_inputs;
      }
    }
    return true;
  }

  // A block starts at a jump's target, at and after each control step, and where the file says.
  bool find_blocks() {
    subject_ = "step";
    StepState* steps = model_->steps;
    const uint32_t count = model_->step_count;
    for (index_ = 0; index_ < count; ++index_) (new (&steps[index_]) StepState)->source = file_.steps()->Get(index_);
    for (index_ = 0; index_ < count; ++index_) {
      const fb::Step& source = *steps[index_].source;
      if (source.starts_block()) steps[index_].block = index_;
      if (source.control() == fb::Control::None) continue;
      if (source.target() > count) return false;
      const uint32_t starts[] = {index_, index_ + 1, source.target()};
      for (const uint32_t start : starts) {
        if (start < count) steps[start].block = start;
      }
    }
    for (uint32_t at = 0, block = 0; at < count; ++at) {
      block = steps[at].block = max(block, steps[at].block);
      steps[block].block_end = at + 1;
    }
    return true;
  }

  bool load_steps() {
    for (index_ = 0; index_ < model_->step_count; ++index_) {
      StepState& step = model_->steps[index_];
      const bool is_control = step.source->control() != fb::Control::None;
      step.settings = &model_->settings;
      if (!(is_control || load_kernel(step)) || !load_inputs(step) || !load_outputs(step)) return false;
      if (is_control && !is_valid_control(step)) return false;
    }
    return true;
  }

  bool load_kernel(StepState& step) const {
    const fb::Step& source = *step.source;
    step.slots = slots_;
    step.is_early = source.early();
    step.program_input_count = source.program_inputs();
    if ((step.kernel = slot_at(source.kernel(), Role::kKernel)) == nullptr) return false;
    if (source.widen() >= 0 && (step.widen = slot_at(source.widen(), Role::kElement)) == nullptr) return false;
    if (source.params() != nullptr) {
      step.params = source.params()->data();
      step.params_bytes = source.params()->size();
    }
    if (source.program() != nullptr) {
      step.program = reinterpret_cast<const Instruction*>(source.program()->Data());
      step.program_length = source.program()->size();
    }
    const uint32_t helpers = size_or_zero(source.helpers());
    if (!is_aligned(step.params, 8) || step.program_length > kMaxProgramLength || helpers > kMaxOperands) return false;
    for (uint32_t at = 0; at < step.program_length; ++at) {
      if (slot_at(step.program[at].slot, Role::kElement) == nullptr) return false;
    }
    if (helpers != 0) step.helpers = source.helpers()->data();
    for (; step.helper_count < helpers; ++step.helper_count) {
      if (step.helpers[step.helper_count] >= file_.slots()->size()) return false;
    }
    return size_or_zero(source.outputs()) != 0;
  }

  bool load_inputs(StepState& step) {
    const uint32_t count = size_or_zero(step.source->inputs());
    if (count > kMaxOperands || step.program_input_count > count) return false;
    step.input_count = static_cast<uint8_t>(count - step.program_input_count);
    step.inputs = operands_;
    for (uint32_t at = 0; at < count; ++at) {
      const int32_t number = step.source->inputs()->Get(at);
      TensorState* input = tensor_at(number);
      *operands_++ = input;
      if (input == nullptr) {
        if (number != -1 || at >= step.input_count) return false;
        continue;
      }
      if (step.is_early && !input->is_early && !step.kernel->reads_only_shapes) return false;
      input->last_reader = index_;
      if (input->storage != Storage::kFrame) continue;
      // Nothing earlier in the file writes it.
      if (input->producer == kNoStep) return false;
      if (input->producer < step.block) input->storage = Storage::kHeap;
    }
    return true;
  }

  // A kernel's output has no other writer. Moves and appends may share theirs.
  bool load_outputs(StepState& step) {
    const uint32_t count = size_or_zero(step.source->outputs());
    if (count > kMaxOutputs) return false;
    step.output_count = static_cast<uint8_t>(count);
    step.outputs = operands_;
    for (uint32_t at = 0; at < count; ++at) {
      TensorState* output = tensor_at(step.source->outputs()->Get(at));
      *operands_++ = output;
      if (output == nullptr || output->is_early || output->is_input || output->producer != kNoStep) return false;
      if (step.kernel != nullptr) {
        if (output->storage != Storage::kFrame) return false;
        output->producer = index_;
        output->is_early = step.is_early;
      }
      if (step.kernel == nullptr || step.is_early) output->storage = Storage::kHeap;
    }
    return true;
  }

  bool load_state() {
    subject_ = "state";
    index_ = 0;
    return file_.state() == nullptr || (find_keeper(*model_) && model_->keeper->accepts(*model_));
  }

  static bool is_valid_control(const StepState& step) {
    const fb::Control control = step.source->control();
    if (control == fb::Control::Jump || control == fb::Control::JumpUnless) return true;
    return control <= fb::Control::AppendEach && step.output_count == 1 && step.in(0).type == step.out().type &&
           &step.in(0) != &step.out();
  }

  const uint8_t* start_;
  size_t size_;
  const fb::Model& file_;
  mote_error* error_;
  Model* model_ = nullptr;
  const Slot** slots_ = nullptr;
  Tensor** operands_ = nullptr;
  // What is being checked, for the message.
  const char* subject_ = "";
  uint32_t index_ = 0;
};

void apply_options(const mote_options* given, Model& model) {
  mote_options& options = model.options;
  if (given != nullptr) __builtin_memcpy(&options, given, min<size_t>(given->size, sizeof options));
  if (options.max_loop_iterations == 0) options.max_loop_iterations = kDefaultLoopIterations;
  model.settings.deterministic = options.deterministic;
  model.settings.frugal = options.frugal;
  model.settings.seed = options.seed;
  if (options.parallel_for != nullptr) model.settings.threads = min(max<uint32_t>(options.threads, 1), kMaxThreads);
}

mote_status load(const void* file, size_t file_bytes, const mote_options* options, void* arena, size_t arena_bytes,
                 mote_model** model, mote_error* error) {
  if (error != nullptr) error->message[0] = '\0';
  *model = nullptr;
  if (!is_aligned(file, 8) || !is_aligned(arena, 8)) {
    say(error, "the model file and the arena must be aligned to 8 bytes");
    return MOTE_INVALID_INPUT;
  }
  mote_status status = check_structure(static_cast<const uint8_t*>(file), file_bytes, error);
  if (status != MOTE_OK) return status;

  Loader loader(static_cast<const uint8_t*>(file), file_bytes, error);
  const uint64_t needed = loader.fixed_bytes();
  if (needed > arena_bytes) {
    if (error != nullptr) error->needed_bytes = static_cast<size_t>(min<uint64_t>(needed, SIZE_MAX));
    say(error, "the arena has % bytes but loading needs %", arena_bytes, needed);
    return needed > kMaxTensorBytes ? MOTE_LIMIT_EXCEEDED : MOTE_NEED_MEMORY;
  }
  auto* loaded = new (arena) mote_model;
  loaded->fixed_bytes = static_cast<size_t>(needed);
  apply_options(options, *loaded);
  if ((status = loader.load(*loaded)) != MOTE_OK) return status;
  loaded->heap.add(static_cast<uint8_t*>(arena) + needed, arena_bytes - loaded->fixed_bytes);
  *model = loaded;
  return MOTE_OK;
}

}  // namespace
}  // namespace mote

// Firmware has only a stand-in for the verifier, so it can load nothing but the file that was verified and linked in.
#if defined(MOTE_LINKED_MODEL)
mote_status mote::load_linked_model(void* arena, size_t arena_bytes, mote_model** model, mote_error* error) {
  return load(image_file, image_file_bytes, &image_options, arena, arena_bytes, model, error);
}
#elif !defined(MOTE_FIXED_PLAN)
mote_status mote_load(const void* file, size_t file_bytes, const mote_options* options, void* arena, size_t arena_bytes,
                      mote_model** model, mote_error* error) {
  return mote::load(file, file_bytes, options, arena, arena_bytes, model, error);
}
#endif
