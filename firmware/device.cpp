#include "firmware/device.h"

#include <cmath>

#include "firmware/generate.h"
#include "runtime/core/model.h"

namespace mote::firmware {
namespace {

using protocol::Request;

constexpr int kBaud = 115200;

}  // namespace

Device::Device(const Image& image, convert::Session& session, Emulator& emulator)
    : session_(session),
      connection_(emulator.start(image), "the emulated " + image.board().name, true),
      count_per_tick_(image.board().instructions_per_tick),
      counts_cycles_(emulator_of(image.board()).counts_cycles) {}

Device::Device(const std::string& port, convert::Session& session)
    : session_(session), connection_(open_serial_port(port, kBaud), "the board on " + port, false) {
  if (connection_.model_checksum() != model_checksum(session)) {
    fail("the board on ", port, " holds another model, or this one converted with other options: give the options ",
         "that `mote firmware` was given, or flash it again");
  }
}

Connection::Frame Device::ask(Request request, const std::vector<uint32_t>& words, std::span<const uint8_t> bytes) {
  return checked(connection_.ask(request, words, bytes));
}

Connection::Frame Device::checked(Connection::Frame frame) {
  if (frame.answer != protocol::Answer::kFailed) return frame;
  const uint32_t code = frame.word(0);
  const std::string message(frame.fields.begin() + sizeof code, frame.fields.end());
  if (!message.empty()) fail(message);
  // A fixed plan has no messages, but the host has the same inputs and should fail alike.
  session_.advance();
  fail(describe_step(session_, code - 1), " failed on the board");
}

convert::Array Device::read_output(uint32_t index, uint32_t part) {
  constexpr size_t kHeaderBytes = (2 + kMaxRank) * sizeof(uint32_t);
  const Connection::Frame frame = ask(Request::kRead, {index, part});
  const auto type = static_cast<Type>(frame.word(0));
  const uint32_t rank = frame.word(1);
  convert::Ints dims;
  auto bytes = static_cast<double>(size_of(type));
  for (uint32_t axis = 0; axis < rank && axis < kMaxRank; ++axis) {
    dims.push_back(frame.word(2 + axis));
    bytes *= static_cast<double>(dims.back());
  }
  if (rank > kMaxRank || size_of(type) == 0 || bytes + kHeaderBytes != static_cast<double>(frame.fields.size())) {
    fail("the board's output ", index, " is not a tensor");
  }
  return convert::Array::of_bytes(type, dims, {frame.fields.begin() + kHeaderBytes, frame.fields.end()});
}

void Device::send_inputs() {
  const Model& model = *session_.model();
  for (uint32_t index = 0; index < model.file->inputs()->size(); ++index) {
    const auto& parts = *model.file->inputs()->Get(index)->tensors();
    for (uint32_t part = 0; part < parts.size(); ++part) {
      const TensorState& tensor = model.tensors[parts[part]];
      if (tensor.is_state && !tensor.is_given) continue;
      std::vector<uint32_t> words = {index, part, tensor.rank};
      words.insert(words.end(), std::begin(tensor.dims), std::end(tensor.dims));
      ask(Request::kShape, words);
      ask(Request::kWrite, {}, {tensor.as<uint8_t>(), tensor.bytes()});
    }
  }
}

uint64_t Device::count_in(const Connection::Frame& report) const {
  const auto ticks = static_cast<double>(uint64_t{report.word(1)} << 32 | report.word(0));
  return static_cast<uint64_t>(std::llround(ticks * count_per_tick_));
}

void Device::run() {
  send_inputs();
  const Connection::Frame report = ask(Request::kRun, {});
  usage_ = {count_in(report), report.word(2), report.word(3)};
}

std::map<uint32_t, uint64_t> Device::count_steps() {
  send_inputs();
  std::map<uint32_t, uint64_t> counts;
  for (auto frame = ask(Request::kProfile, {}); frame.answer == protocol::Answer::kStep;
       frame = checked(connection_.next())) {
    if (frame.word(2) >= session_.model()->step_count) fail("the board ran a step that the model does not have");
    counts[frame.word(2)] += count_in(frame);
  }
  return counts;
}

std::vector<Device::Parts> Device::run(const std::vector<Parts>& inputs) {
  // This checks types and shapes, with the usual messages.
  for (uint32_t index = 0; index < inputs.size(); ++index) session_.set_input(index, inputs[index]);
  run();
  std::vector<Parts> outputs;
  mote_port port;
  for (uint32_t index = 0; mote_output_port(session_.model(), index, &port); ++index) {
    Parts& parts = outputs.emplace_back();
    for (uint32_t part = 0; part < port.part_count; ++part) parts.push_back(read_output(index, part));
  }
  return outputs;
}

}  // namespace mote::firmware
