// What the readers that flatc generates need in order to read, without the C++ library that FlatBuffers' own header
// includes and some cross compilers lack.
//
// It is only for models that are part of the image. `mote firmware` has verified those on the host, with the real
// library, so the verifier here accepts everything. The builder is declared and never defined.
#pragma once

// Neither kind of build has mote_load: see runtime/core/loader.cpp.
#if !defined(MOTE_FIXED_PLAN) && !defined(MOTE_LINKED_MODEL)
#error "This stand-in verifies nothing. A runtime that loads models needs the real FlatBuffers headers."
#endif

#include <stddef.h>
#include <stdint.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

// The wire format is the same in every version.
#define FLATBUFFERS_VERSION_MAJOR ::flatbuffers::AnyVersion()
#define FLATBUFFERS_VERSION_MINOR ::flatbuffers::AnyVersion()
#define FLATBUFFERS_VERSION_REVISION ::flatbuffers::AnyVersion()
#define FLATBUFFERS_FINAL_CLASS final
#define FLATBUFFERS_VTABLE_UNDERLYING_TYPE : uint16_t
#define FLATBUFFERS_MANUALLY_ALIGNED_STRUCT(alignment) struct alignas(alignment)
#define FLATBUFFERS_STRUCT_END(name, size) static_assert(sizeof(name) == (size))
#define FLATBUFFERS_MAX_BUFFER_SIZE 0x7fffffff

namespace std {

template <class T>
class vector;

template <class T>
struct numeric_limits {
  static constexpr T infinity() { return static_cast<T>(__builtin_inf()); }
  static constexpr T quiet_NaN() { return static_cast<T>(__builtin_nan("")); }
};

}  // namespace std

namespace flatbuffers {
// Keeps these apart from the real library's, should the same firmware link both.
inline namespace mote_reader {

using uoffset_t = uint32_t;

struct AnyVersion {
  constexpr bool operator==(int) const { return true; }
};

template <class T>
T EndianScalar(T value) {
  return value;
}

template <class T>
bool IsOutRange(T value, T low, T high) {
  return value < low || high < value;
}

template <class T>
T read_at(const uint8_t* place) {
  T value;
  __builtin_memcpy(&value, __builtin_assume_aligned(place, alignof(T)), sizeof value);
  return value;
}

inline const uint8_t* follow(const uint8_t* offset) { return offset + read_at<uoffset_t>(offset); }

template <class T = void>
struct Offset {
  Offset(uoffset_t value = 0) : o(value) {}
  uoffset_t o;
};

// How a vector holds numbers, offsets to tables or strings, and structs.
template <class T>
struct Element {
  static T at(const uint8_t* first, uoffset_t index) { return read_at<T>(first + index * sizeof(T)); }
};

template <class T>
struct Element<Offset<T>> {
  static const T* at(const uint8_t* first, uoffset_t index) {
    return reinterpret_cast<const T*>(follow(first + index * sizeof(uoffset_t)));
  }
};

template <class T>
struct Element<const T*> {
  static const T* at(const uint8_t* first, uoffset_t index) { return reinterpret_cast<const T*>(first) + index; }
};

template <class T>
class Vector {
 public:
  struct Iterator {
    auto operator*() const { return vector->Get(index); }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;

    const Vector* vector;
    uoffset_t index;
  };

  uoffset_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const uint8_t* Data() const { return reinterpret_cast<const uint8_t*>(&size_ + 1); }
  const T* data() const { return reinterpret_cast<const T*>(Data()); }
  auto Get(uoffset_t index) const { return Element<T>::at(Data(), index); }
  auto operator[](uoffset_t index) const { return Get(index); }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size_}; }

 private:
  uoffset_t size_;
};

struct String : Vector<char> {
  const char* c_str() const { return data(); }
};

struct VerifierOptions {
  uoffset_t max_tables = 0;
};

template <bool>
struct VerifierTemplate {
  using Options = VerifierOptions;

  VerifierTemplate(const uint8_t*, size_t, const Options& = {}) {}

  template <class Root>
  bool VerifyBuffer(const char*) const {
    return true;
  }
};

using Verifier = VerifierTemplate<false>;

class Table {
 public:
  template <class T>
  T GetField(uint16_t field, T otherwise) const {
    const uint8_t* place = find(field);
    return place != nullptr ? read_at<T>(place) : otherwise;
  }

  template <class Pointer>
  Pointer GetPointer(uint16_t field) const {
    const uint8_t* place = find(field);
    return place != nullptr ? reinterpret_cast<Pointer>(follow(place)) : nullptr;
  }

  template <class Pointer>
  Pointer GetStruct(uint16_t field) const {
    return reinterpret_cast<Pointer>(find(field));
  }

  // Named by the generated verifiers, which nothing calls.
  template <class Verifier>
  bool VerifyTableStart(Verifier&) const;
  template <class T, class Verifier>
  bool VerifyField(Verifier&, uint16_t, size_t) const;
  template <class T, class Verifier>
  bool VerifyFieldRequired(Verifier&, uint16_t, size_t) const;
  template <class Verifier>
  bool VerifyOffset(Verifier&, uint16_t) const;
  template <class Verifier>
  bool VerifyOffsetRequired(Verifier&, uint16_t) const;

 private:
  const uint8_t* find(uint16_t field) const {
    const auto* self = reinterpret_cast<const uint8_t*>(this);
    const uint8_t* vtable = self - read_at<int32_t>(self);
    const uint16_t offset = field < read_at<uint16_t>(vtable) ? read_at<uint16_t>(vtable + field) : 0;
    return offset != 0 ? self + offset : nullptr;
  }
};

template <class T>
const T* GetRoot(const void* buffer) {
  return reinterpret_cast<const T*>(follow(static_cast<const uint8_t*>(buffer)));
}

template <class T>
const T* GetSizePrefixedRoot(const void* buffer);

inline bool BufferHasIdentifier(const void* buffer, const char* identifier, bool size_prefixed = false) {
  const char* found = static_cast<const char*>(buffer) + (size_prefixed ? 8 : 4);
  return found[0] == identifier[0] && found[1] == identifier[1] && found[2] == identifier[2] &&
         found[3] == identifier[3];
}

class FlatBufferBuilder {
 public:
  uoffset_t StartTable();
  uoffset_t EndTable(uoffset_t start);
  template <class T>
  void AddElement(uint16_t field, T value, T otherwise);
  template <class T>
  void AddOffset(uint16_t field, T offset);
  void AddStruct(uint16_t field, const void* value);
  template <class T>
  void Required(T table, uint16_t field);
  uoffset_t CreateString(const char* text);
  template <class T>
  uoffset_t CreateVector(const std::vector<T>& elements);
  template <class T>
  uoffset_t CreateVectorOfStructs(const std::vector<T>& elements);
  template <class T>
  void Finish(T root, const char* identifier = nullptr);
  template <class T>
  void FinishSizePrefixed(T root, const char* identifier = nullptr);
};

}  // namespace mote_reader
}  // namespace flatbuffers
