#pragma once

#include <cstring>
#include <deque>
#include <string>
#include <vector>

#include "flatbuffers/flatbuffers.h"
#include "runtime/core/step.h"

namespace mote::testing {

// sum + a * b, rounded as the products of the flavour that these settings choose round it.
class ProductAdder {
 public:
  explicit ProductAdder(const Settings& settings);
  float operator()(float a, float b, float sum) const;

 private:
  bool fuses_;
};

// Runs one slot by itself, with guard bytes around every tensor and its scratch, once whole and once tile by tile.
//
//   KernelCall call("concat");
//   call.input<float>({2}, {1, 2}).input<float>({1}, {3}).output(Type::kFloat32).params(fb::AlongT{});
//   ASSERT_TRUE(call.run()) << call.message();
//   EXPECT_EQ(call.result<float>(), (std::vector<float>{1, 2, 3}));
class KernelCall {
 public:
  explicit KernelCall(const std::string& kernel);

  // `type` is for elements that have no C++ type of their own, such as float16.
  template <class T>
  KernelCall& input(const std::vector<int32_t>& dims, const std::vector<T>& values, Type type = kTypeOf<T>) {
    return raw_input(type, dims, values.data(), values.size() * sizeof(T));
  }
  KernelCall& absent_input();
  KernelCall& output(Type type);
  template <class Object>
  KernelCall& params(const Object& object) {
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(Object::TableType::Pack(builder, &object));
    params_.assign(builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize());
    return *this;
  }
  KernelCall& helper(const std::string& slot);
  KernelCall& widen(const std::string& slot);
  // The last `count` inputs belong to the program.
  KernelCall& program_inputs(int count);
  KernelCall& instruction(const std::string& slot, int out, std::vector<int> operands, float alpha = 0, float beta = 0);

  // False when the kernel refuses. Fails the test when it writes outside its memory, or when tiles change the result.
  bool run();

  std::string message() const { return error_.message; }
  std::vector<int32_t> dims(int output = 0) const;
  template <class T>
  std::vector<T> result(int output = 0) const {
    const Tensor& tensor = outputs_[output];
    return {tensor.as<T>(), tensor.as<T>() + tensor.bytes() / sizeof(T)};
  }
  const Needs& needs() const { return step_.needs; }

  Settings settings;

 private:
  KernelCall& raw_input(Type type, const std::vector<int32_t>& dims, const void* data, size_t bytes);
  uint16_t slot_index(const std::string& name);
  uint8_t* allocate(size_t bytes);
  void check_guards() const;

  std::vector<const Slot*> slots_;
  std::deque<Tensor> inputs_;
  std::deque<Tensor> outputs_;
  std::vector<std::vector<uint8_t>> allocations_;
  std::vector<uint8_t> params_;
  std::vector<uint16_t> helpers_;
  std::vector<Instruction> program_;
  Step step_;
  mote_error error_ = {};
};

}  // namespace mote::testing
