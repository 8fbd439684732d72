// Passes web/src's numbers to the runtime's functions. A pointer is an address in the Memory, and a structure that a
// function fills is written there as wasm32 lays it out: web/runtime/exports.cpp has the offsets.
#pragma once

#include <algorithm>
#include <type_traits>

#include "mote/trace.h"
#include "native/node/memory.h"
#include "web/runtime/exports.h"

namespace mote::node {

class Writer {
 public:
  Writer(Memory& memory, uint32_t address) : memory_(memory), to_(memory.at(address)) {}

  template <class... Fields>
  void put(const Fields&... fields) {
    (put_one(fields), ...);
  }

 private:
  template <class Field>
  void put_one(const Field& field) {
    if constexpr (std::is_same_v<Field, const char*>) {
      put_one(memory_.address_of_text(field));
    } else if constexpr (std::is_pointer_v<Field>) {
      put_one(memory_.address_of(field));
    } else if constexpr (std::is_same_v<Field, size_t>) {
      put_one(static_cast<uint32_t>(std::min<size_t>(field, UINT32_MAX)));
    } else if constexpr (std::is_pointer_v<std::remove_extent_t<Field>>) {
      for (const auto& each : field) put_one(each);
    } else {
      std::memcpy(to_, &field, sizeof field);
      to_ += sizeof field;
    }
  }

  Memory& memory_;
  uint8_t* to_;
};

inline void write(Writer to, const mote_error& error) { to.put(error.needed_bytes, error.message); }
inline void write(Writer to, const mote_tensor& tensor) {
  to.put(tensor.data, tensor.bytes, tensor.type, tensor.rank, tensor.dims);
}
inline void write(Writer to, const mote_port& port) {
  to.put(port.name, port.type, port.rank, port.dims, port.part_count, port.container_count, port.containers,
         port.key_type, port.scale, port.zero_point);
}
inline void write(Writer to, const mote_step_facts& facts) {
  to.put(facts.multiply_adds, facts.node, facts.op, facts.kernel);
}
inline void write(Writer to, const void* pointer) { to.put(pointer); }
inline void write(Writer to, const char* text) { to.put(text); }

template <class T>
concept IsFilled = std::is_pointer_v<T> || std::is_same_v<T, mote_error> || std::is_same_v<T, mote_tensor> ||
                   std::is_same_v<T, mote_port> || std::is_same_v<T, mote_step_facts>;

// A number, or a pointer to what is alike in both layouts.
template <class Parameter>
class Argument {
 public:
  Argument(Memory& memory, uint32_t given) {
    if constexpr (std::is_pointer_v<Parameter>) {
      value_ = reinterpret_cast<Parameter>(memory.at(given));
    } else {
      value_ = static_cast<Parameter>(given);
    }
  }
  Parameter get() { return value_; }
  void finish() {}

 private:
  Parameter value_;
};

template <IsFilled Filled>
class Argument<Filled*> {
 public:
  Argument(Memory& memory, uint32_t address) : to_(memory, address) {}
  Filled* get() { return &value_; }
  void finish() { write(to_, value_); }

 private:
  Writer to_;
  Filled value_ = {};
};

// The two findings of mote_trace_both.
template <>
class Argument<mote_nonfinite*> {
 public:
  Argument(Memory& memory, uint32_t address) : to_(memory, address) {}
  mote_nonfinite* get() { return findings_; }
  void finish() {
    for (const mote_nonfinite& found : findings_) {
      to_.put(found.value, found.operands, found.operand_count, found.rank, found.index, found.node, found.op,
              found.folded_count, found.folded, uint32_t{0});
    }
  }

 private:
  Writer to_;
  mote_nonfinite findings_[2] = {};
};

}  // namespace mote::node
