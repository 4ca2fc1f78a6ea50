#pragma once

#include <string>
#include <type_traits>
#include <variant>

#include "core/ops/attributes.h"
#include "core/tensor/view.h"

namespace linalg {

// Writes values as the bytes of a cache's key. Different values of the same types give different keys; a hash could
// collide, and so give a wrong result.
class KeyWriter {
 public:
  template <class... Values>
  KeyWriter& Add(const Values&... values) {
    (Write(values), ...);
    return *this;
  }

  std::string& text() { return text_; }

 private:
  template <class T>
  void Write(const T& value) {
    if constexpr (requires { value.data(); }) {
      Write(static_cast<uint32_t>(value.size()));
      text_.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof(value[0]));
    } else {
      static_assert(std::is_scalar_v<T> || std::is_same_v<T, std::complex<double>>, "it may have padding");
      text_.append(reinterpret_cast<const char*>(&value), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    }
  }

  void Write(const View& view) { Add(view.dtype, view.offset, view.shape, view.strides); }

  void Write(const Attributes& attributes) {
    Write(static_cast<uint8_t>(attributes.entries().size()));
    for (const auto& [name, value] : attributes.entries()) {
      Add(name, static_cast<uint8_t>(value.index()));
      std::visit([this](const auto& held) { this->Write(held); }, value);
    }
  }

  std::string text_;
};

}  // namespace linalg
