// The loader, executor and kernels. Most mutations keep the flatbuffer valid, so that they reach past its verifier.
#include <cstring>
#include <utility>

#include "format/model_generated.h"
#include "runtime/core/tensor.h"
#include "tests/fuzz/dice.h"
#include "tests/fuzz/exercise.h"

namespace mote::fuzz {
namespace {

using convert::Bytes;

constexpr const char* kSlotNames[] = {
#define MOTE_SLOT(name) #name,
#include "runtime/kernels/slots.def"
#undef MOTE_SLOT
};

void mutate_type(fb::Type& type, Dice& dice) { type = *dice.pick(fb::EnumValuesType()); }

void mutate_constant(fb::ConstantT& constant, Dice& dice) {
  if (dice.one_in(2)) {
    if (constant.type == fb::Type::Int64) return dice.nudge_stored<int64_t>(constant.data.data(), constant.data.size());
    if (constant.type == fb::Type::Float32) return dice.nudge_stored<float>(constant.data.data(), constant.data.size());
    return dice.nudge_stored<int32_t>(constant.data.data(), constant.data.size());
  }
  dice.one_in(6) ? mutate_type(constant.type, dice) : dice.change(constant.dims);
  // The loader refuses data that does not fit its shape, and then no kernel would see the change.
  double bytes = static_cast<double>(size_of(static_cast<Type>(constant.type)));
  for (const int32_t dim : constant.dims) bytes *= dim;
  if (bytes >= 0 && bytes < 8192) constant.data.resize(static_cast<size_t>(bytes));
}

void mutate_params(Bytes& params, Dice& dice) {
  if (dice.one_in(2)) return dice.nudge_stored<int32_t>(params.data(), params.size());
  if (dice.one_in(2)) return dice.nudge_stored<uint8_t>(params.data(), params.size());
  if (!params.empty()) LLVMFuzzerMutate(params.data(), params.size(), params.size());
}

void mutate_step(fb::StepT& step, fb::ModelT& model, Dice& dice) {
  switch (dice.below(20)) {
    case 0:
      return dice.nudge(step.kernel);
    case 1:
    case 2:
    case 3:
      return dice.change(step.inputs);
    case 4:
      return dice.change(step.outputs);
    case 5:
      if (dice.one_in(4)) step.program.push_back(step.program.empty() ? fb::Instruction() : *dice.pick(step.program));
      return dice.nudge_stored<uint8_t>(step.program.data(), step.program.size() * sizeof(fb::Instruction));
    case 6:
      return dice.nudge(step.program_inputs);
    case 7:
      return dice.nudge(step.widen);
    case 8:
      return dice.change(step.helpers);
    case 9:
      (dice.one_in(2) ? step.early : step.starts_block) ^= true;
      return;
    case 10:
      step.control = *dice.pick(fb::EnumValuesControl());
      return;
    case 11:
      return dice.nudge(dice.one_in(4) ? step.origin : step.target);
    case 12:
      step.params = (*dice.pick(model.steps))->params;
      return;
    case 13:
      return std::swap(step, **dice.pick(model.steps));
    default:
      return mutate_params(step.params, dice);
  }
}

void mutate_port(fb::PortT& port, Dice& dice) {
  switch (dice.below(10)) {
    case 0:
      return dice.change(port.tensors);
    case 1:
      return mutate_type(port.type, dice);
    case 2:
      return port.containers.push_back(static_cast<fb::Container>(dice.below(5)));
    case 3:
      return port.dims.assign(port.dims.size(), -1);
    default:
      return dice.change(port.dims);
  }
}

void mutate(fb::ModelT& model, Dice& dice) {
  const size_t way = dice.below(16);
  if (way == 0) {
    if (auto* slot = dice.pick(model.slots)) *slot = *dice.pick(kSlotNames);
  } else if (way == 1) {
    if (auto* type = dice.pick(model.variables)) mutate_type(*type, dice);
  } else if (way < 5) {
    if (auto* constant = dice.pick(model.constants)) mutate_constant(**constant, dice);
  } else if (way < 9) {
    if (auto* port = dice.pick(dice.one_in(8) ? model.outputs : model.inputs)) mutate_port(**port, dice);
  } else if (auto* step = dice.pick(model.steps)) {
    mutate_step(**step, model, dice);
  }
}

// The generated packer aligns byte vectors only to 4, so they are taken out, and added afterwards at the file's end.
Bytes pack(fb::ModelT& model) {
  std::vector<Bytes> vectors;
  for (auto& constant : model.constants) vectors.push_back(std::exchange(constant->data, {0}));
  for (auto& step : model.steps) vectors.push_back(std::exchange(step->params, Bytes(step->params.empty() ? 0 : 1)));
  flatbuffers::FlatBufferBuilder builder;
  fb::FinishModelBuffer(builder, fb::Model::Pack(builder, &model));
  const uint8_t* packed = builder.GetBufferPointer();
  Bytes file(packed, packed + builder.GetSize());

  auto next = vectors.begin();
  const auto put_back = [&](const void* table, flatbuffers::voffset_t field) {
    const Bytes& bytes = *next++;
    const uint8_t* place = static_cast<const flatbuffers::Table*>(table)->GetAddressOf(field);
    if (!place) return;
    file.resize(round_up<size_t>(file.size() + 4, 16));
    const size_t start = file.size() - 4;
    flatbuffers::WriteScalar(&file[start], static_cast<uint32_t>(bytes.size()));
    flatbuffers::WriteScalar(&file[place - packed], static_cast<uint32_t>(start - (place - packed)));
    file.insert(file.end(), bytes.begin(), bytes.end());
  };
  for (const fb::Constant* constant : *fb::GetModel(packed)->constants()) put_back(constant, fb::Constant::VT_DATA);
  for (const fb::Step* step : *fb::GetModel(packed)->steps()) put_back(step, fb::Step::VT_PARAMS);
  return file;
}

}  // namespace
}  // namespace mote::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  mote::fuzz::Dice dice(seed);
  flatbuffers::Verifier verifier(data, size);
  if (dice.one_in(8) || !mote::fb::VerifyModelBuffer(verifier)) return LLVMFuzzerMutate(data, size, max_size);
  const auto model = mote::fb::UnPackModel(data);
  mote::fuzz::mutate(*model, dice);
  const mote::convert::Bytes file = mote::fuzz::pack(*model);
  if (file.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::memcpy(data, file.data(), file.size());
  return file.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  mote::fuzz::exercise_model({data, data + size});
  return 0;
}
