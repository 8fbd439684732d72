#include "tests/support/kernel_call.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define MOTE_HAS_ADDRESS_SANITIZER
#endif
#endif

#include "runtime/core/flavours.h"

namespace mote::testing {
namespace {

// The sanitizer has guards of its own, which catch reads too.
#if defined(MOTE_HAS_ADDRESS_SANITIZER) || defined(__SANITIZE_ADDRESS__)
constexpr size_t kGuardBytes = 0;
#else
constexpr size_t kGuardBytes = 64;
#endif

// As a float it is a NaN, so reading what was never written shows in the result.
constexpr uint8_t kFiller = 0xff;

}  // namespace

ProductAdder::ProductAdder(const Settings& settings)
    : fuses_(find_slot_for(settings, "conv_f32") != find_slot("conv_f32")) {}

float ProductAdder::operator()(float a, float b, float sum) const {
  const volatile float product = a * b;
  return fuses_ ? std::fma(a, b, sum) : sum + product;
}

KernelCall::KernelCall(const std::string& kernel) { slot_index(kernel); }

uint16_t KernelCall::slot_index(const std::string& name) {
  slots_.push_back(find_slot(name.c_str()));
  EXPECT_NE(slots_.back(), nullptr) << "there is no slot " << name;
  return static_cast<uint16_t>(slots_.size() - 1);
}

uint8_t* KernelCall::allocate(size_t bytes) {
  auto& memory = allocations_.emplace_back();
  memory.reserve(std::max<size_t>(bytes + 2 * kGuardBytes, 1));
  memory.resize(bytes + 2 * kGuardBytes, kFiller);
  return memory.data() + kGuardBytes;
}

KernelCall& KernelCall::raw_input(Type type, const std::vector<int32_t>& dims, const void* data, size_t bytes) {
  Tensor& tensor = inputs_.emplace_back();
  tensor.type = type;
  tensor.rank = static_cast<uint8_t>(dims.size());
  std::copy(dims.begin(), dims.end(), tensor.dims);
  EXPECT_EQ(tensor.bytes(), bytes) << "the values do not fill input " << inputs_.size() - 1;
  tensor.data = allocate(bytes);
  if (bytes != 0) std::memcpy(tensor.data, data, bytes);
  return *this;
}

KernelCall& KernelCall::absent_input() {
  inputs_.emplace_back();
  return *this;
}

KernelCall& KernelCall::output(Type type) {
  outputs_.emplace_back().type = type;
  return *this;
}

KernelCall& KernelCall::helper(const std::string& slot) {
  helpers_.push_back(slot_index(slot));
  return *this;
}

KernelCall& KernelCall::widen(const std::string& slot) {
  const uint16_t index = slot_index(slot);
  step_.widen = slots_[index];
  return *this;
}

KernelCall& KernelCall::program_inputs(int count) {
  step_.program_input_count = static_cast<uint8_t>(count);
  return *this;
}

KernelCall& KernelCall::instruction(const std::string& slot, int out, std::vector<int> operands, float alpha,
                                    float beta) {
  operands.resize(3);
  const auto narrow = [](int value) { return static_cast<uint8_t>(value); };
  program_.push_back(
      {slot_index(slot), narrow(out), narrow(operands[0]), narrow(operands[1]), narrow(operands[2]), alpha, beta, 0});
  return *this;
}

std::vector<int32_t> KernelCall::dims(int output) const {
  return {outputs_[output].dims, outputs_[output].dims + outputs_[output].rank};
}

void KernelCall::check_guards() const {
  for (const auto& memory : allocations_) {
    const std::vector<uint8_t> guard(kGuardBytes, kFiller);
    EXPECT_TRUE(std::equal(guard.begin(), guard.end(), memory.begin())) << "a write before a buffer";
    EXPECT_TRUE(std::equal(guard.begin(), guard.end(), memory.rbegin())) << "a write past a buffer";
  }
}

bool KernelCall::run() {
  if (std::count(slots_.begin(), slots_.end(), nullptr) != 0) return false;
  std::vector<Tensor*> operands;
  for (Tensor& input : inputs_) operands.push_back(input.type == Type::kUndefined ? nullptr : &input);
  for (Tensor& output : outputs_) operands.push_back(&output);
  step_.inputs = operands.data();
  step_.outputs = operands.data() + inputs_.size();
  step_.input_count = static_cast<uint8_t>(inputs_.size() - step_.program_input_count);
  step_.output_count = static_cast<uint8_t>(outputs_.size());
  step_.params = params_.empty() ? nullptr : params_.data();
  step_.params_bytes = static_cast<uint32_t>(params_.size());
  step_.program = program_.data();
  step_.program_length = static_cast<uint32_t>(program_.size());
  step_.helpers = helpers_.data();
  step_.helper_count = static_cast<uint8_t>(helpers_.size());
  for (const Slot*& slot : slots_) slot = find_slot_for(settings, slot->name);
  step_.slots = slots_.data();
  step_.settings = &settings;
  step_.error = &error_;
  step_.readable_inputs = ~0U;
  error_ = {};
  const Slot& kernel = *slots_[0];
  if (!prepare_step(kernel, step_)) return false;

  const auto run_in_pieces = [&](uint32_t piece) {
    bool any_output = false;
    for (Tensor& output : outputs_) {
      output.data = allocate(output.bytes());
      any_output |= output.count() != 0;
    }
    step_.scratch = allocate(step_.needs.scratch_bytes);
    // Last tile first, since threads promise no order.
    for (uint32_t end = step_.needs.tiles; any_output && end > 0; end -= piece) {
      std::fill_n(step_.scratch, step_.needs.scratch_bytes, kFiller);
      if (!kernel.run(step_, end - piece, end)) return false;
    }
    return true;
  };
  if (!run_in_pieces(step_.needs.tiles)) return false;
  if (step_.needs.tiles > 1) {
    const std::vector<uint8_t> whole = result<uint8_t>();
    EXPECT_TRUE(run_in_pieces(1));
    EXPECT_TRUE(whole == result<uint8_t>()) << "running tile by tile changes the result";
  }
  check_guards();
  return true;
}

}  // namespace mote::testing
