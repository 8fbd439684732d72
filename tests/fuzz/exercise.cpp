#include "tests/fuzz/exercise.h"

#include <cstring>
#include <random>

#include "cli/data/ports.h"
#include "cli/measure.h"
#include "runtime/core/model.h"

namespace mote::fuzz {
namespace {

// Small enough that honest work is quick, so that a time-out means a hang.
constexpr size_t kMaxMemory = 1 << 20;
constexpr uint64_t kMaxMultiplyAdds = 4'000'000;
constexpr uint32_t kMaxSteps = 1000;

template <class T>
void fill_with(const mote_tensor& tensor, std::minstd_rand& random, int least, int count) {
  for (T& value : std::span(static_cast<T*>(tensor.data), tensor.bytes / sizeof(T))) {
    value = static_cast<T>(least + static_cast<int>(random() % count));
  }
}

// Tame values get past the checks on indices and sizes. Wild ones are any bits at all.
void fill(const mote_tensor& tensor, std::minstd_rand& random, bool wild) {
  if (wild) return fill_with<uint8_t>(tensor, random, 0, 256);
  if (tensor.type == MOTE_FLOAT32) return fill_with<float>(tensor, random, -2, 6);
  if (tensor.type == MOTE_INT32) return fill_with<int32_t>(tensor, random, 0, 3);
  if (tensor.type == MOTE_INT64) return fill_with<int64_t>(tensor, random, 0, 3);
  fill_with<uint8_t>(tensor, random, 0, 2);
}

void set_inputs(convert::Session& session, std::minstd_rand& random, bool wild) {
  mote_port port;
  for (uint32_t index = 0; mote_input_port(session.model(), index, &port); ++index) {
    for (uint32_t part = 0; part < port.part_count; ++part) {
      const bool is_declared = port.rank >= 0 && port.container_count == 0 && part == 0;
      const int32_t rank = is_declared ? port.rank : static_cast<int32_t>((part + wild + 1) % 3);
      int32_t dims[kMaxRank];
      for (int32_t axis = 0; axis < rank; ++axis) {
        dims[axis] = is_declared && port.dims[axis] >= 0 ? port.dims[axis] : wild ? random() % 5 : 2;
      }
      mote_tensor tensor;
      mote_error error;
      while (session.must_repeat(mote_set_input(session.model(), index, part, rank, dims, &tensor, &error), error)) {
      }
      fill(tensor, random, wild);
    }
  }
}

// Tensors lie side by side in the arena, where ASan cannot see a kernel stray from one into the next. So each step
// also runs on copies of its operands, each in an allocation of exactly its size.
void run_in_isolation(const StepState& planned) {
  std::vector<std::unique_ptr<uint8_t[]>> blocks;
  const auto allocate = [&](size_t bytes) { return blocks.emplace_back(new uint8_t[bytes]).get(); };
  const int inputs = planned.input_count + planned.program_input_count;
  Tensor tensors[kMaxOperands + kMaxOutputs];
  Tensor* operands[kMaxOperands + kMaxOutputs] = {};
  for (int index = 0; index < inputs + planned.output_count; ++index) {
    const Tensor* original = index < inputs ? planned.inputs[index] : planned.outputs[index - inputs];
    if (!original) continue;
    Tensor& copy = *(operands[index] = &tensors[index]) = *original;
    copy.data = allocate(copy.bytes());
    if (index < inputs && copy.bytes() != 0) std::memcpy(copy.data, original->data, copy.bytes());
  }
  Step step = static_cast<const Step&>(planned);
  step.inputs = operands;
  step.outputs = operands + inputs;
  step.scratch = allocate(step.needs.scratch_bytes);
  step.error = nullptr;
  planned.kernel->run(step, 0, step.needs.tiles);
}

void run(convert::Session& session) {
  Model& model = *session.model();
  uint64_t multiply_adds = 0;
  for (uint32_t index = 0, count = 0; index < model.step_count; index = model.next_step) {
    const StepState& step = model.steps[index];
    mote_error error = {};
    if (step.kernel && step.block == index) {
      while (session.must_repeat(plan_block(model, index, &error), error)) {
      }
    }
    if (step.kernel && step.action == StepState::Action::kRun) {
      multiply_adds += min(step.needs.multiply_adds, kMaxMultiplyAdds);
      if (multiply_adds >= kMaxMultiplyAdds) return;
      run_in_isolation(step);
    }
    if (++count == kMaxSteps) return;
    session.advance(1);
  }
  const std::vector<cli::Port> ports = cli::output_ports(&model);
  for (uint32_t index = 0; index < ports.size(); ++index) cli::from_parts(session.output(index), ports[index]);
}

}  // namespace

void exercise_model(convert::Bytes file) {
  std::minstd_rand random(std::hash<std::string_view>()({reinterpret_cast<const char*>(file.data()), file.size()}));
  const mote_options options = {.size = sizeof options,
                                .deterministic = random() % 4 == 0,
                                .frugal = random() % 4 == 0,
                                .max_loop_iterations = 20};
  std::optional<convert::Session> session;
  try {
    session.emplace(std::move(file), &options, kMaxMemory);
  } catch (const convert::Error&) {
    return;
  }
  // A model must stay usable after an error, so the second run follows whatever became of the first.
  for (const bool wild : {false, true}) {
    try {
      set_inputs(*session, random, wild);
      run(*session);
    } catch (const convert::Error&) {
    }
    mote_cancel(session->model());
  }
  for (const cli::Port& port : cli::input_ports(session->model())) cli::describe(port.type);
  cli::describe_steps(session->model());
}

}  // namespace mote::fuzz
