#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "support/error.h"

// The binary form that TVM's modules and the runner's protocol share: little-endian numbers with no padding, and a
// 64-bit count before each string or list. A struct takes part through `void fields(auto& archive, Struct& value)`.
namespace tir2cl::runtime {

/// The last value of an enumeration, which bounds what is read.
template <class Enum>
inline constexpr Enum kLastValue = Enum();

class ByteWriter {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

  std::string bytes;

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      put<uint64_t>(value.size());
      bytes.append(value);
    } else {
      // One `fields` serves both directions, and this one changes nothing.
      fields(*this, const_cast<T&>(value));
    }
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put<uint64_t>(items.size());
    for (const T& item : items) put(item);
  }
  template <class T, size_t N>
  void put(const std::array<T, N>& items) {
    for (const T& item : items) put(item);
  }
  template <class A, class B>
  void put(const std::variant<A, B>& choice) {
    put(choice.index() == 1);
    std::visit([this](const auto& value) { this->put(value); }, choice);
  }
};

/// Throws InputError where the bytes run out or make no sense. A `string_view` that is read points into them.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

  template <class T>
  T read() {
    T value{};
    get(value);
    return value;
  }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) throw InputError("the data ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest() const { return rest_; }

  void expect_end() const {
    if (!rest_.empty()) throw InputError("the data goes on after its end");
  }

 private:
  template <class T>
  void get(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = read<uint8_t>() != 0;
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(read<std::underlying_type_t<T>>());
      if (value > kLastValue<T>) throw InputError("the data holds an unknown code");
    } else if constexpr (std::is_arithmetic_v<T>) {
      std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      value = take(read<uint64_t>());
    } else {
      fields(*this, value);
    }
  }
  template <class T>
  void get(std::vector<T>& items) {
    // The count is not trusted with memory: the list grows only as its bytes turn up.
    for (auto count = read<uint64_t>(); count > 0; --count) get(items.emplace_back());
  }
  template <class T, size_t N>
  void get(std::array<T, N>& items) {
    for (T& item : items) get(item);
  }
  template <class A, class B>
  void get(std::variant<A, B>& choice) {
    if (read<bool>()) {
      choice = read<B>();
    } else {
      choice = read<A>();
    }
  }

  std::string_view rest_;
};

template <class... Values>
std::string to_bytes(const Values&... values) {
  ByteWriter writer;
  writer(values...);
  return std::move(writer.bytes);
}

}  // namespace tir2cl::runtime
