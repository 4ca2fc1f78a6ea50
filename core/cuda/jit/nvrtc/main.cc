// linalgd-nvrtc: the daemon's compiler of fused kernels. It is a process of its own, so that its memory, its locks and
// its faults are not the daemon's, and so that the daemon starts without NVRTC.
//
//   linalgd-nvrtc ARCHITECTURE   reads a source, and writes its cubin, or on failure the compiler's log
//   linalgd-nvrtc                writes NVRTC's version, and on further lines all else that decides a cubin
#include <nvrtc.h>

#include <array>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

namespace {

// Without contraction, an element-wise chain gives the bits that its steps would.
constexpr std::array kOptions = {"--std=c++20", "--fmad=false", "--device-as-default-execution-space", "--minimal",
                                 "--disable-warnings"};

struct Headers {
  Headers() {
    const auto add = [this](const char* name, const char* text) {
      names.push_back(name);
      texts.push_back(text);
    };
#include "jit_headers.inc"
    for (const char* name : {"cmath", "complex", "cstdint", "limits", "numbers", "type_traits", "thrust/complex.h",
                             "core/tensor/dtype.h"}) {
      add(name, R"(#include "core/cuda/jit/device/standard.cuh")");
    }
  }

  std::vector<const char*> names;
  std::vector<const char*> texts;
};

void Identify(const Headers& headers) {
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  std::cout << "NVRTC " << major << '.' << minor << '\n';
  for (const char* option : kOptions) std::cout << option << '\n';
  for (const char* text : headers.texts) std::cout << text;
}

bool Compile(const Headers& headers, const std::string& architecture) {
  const std::string source(std::istreambuf_iterator<char>(std::cin), {});
  const std::string target = "--gpu-architecture=sm_" + architecture;
  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(target.c_str());
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.c_str(), "group.cu", static_cast<int>(headers.names.size()), headers.texts.data(),
                     headers.names.data());
  const bool is_compiled =
      nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) == NVRTC_SUCCESS;
  size_t size = 0;
  (is_compiled ? nvrtcGetCUBINSize : nvrtcGetProgramLogSize)(program, &size);
  std::string output(size, '\0');
  (is_compiled ? nvrtcGetCUBIN : nvrtcGetProgramLog)(program, output.data());
  std::cout << output;
  return is_compiled;
}

}  // namespace

int main(int argc, char** argv) {
  const Headers headers;
  if (argc == 1) Identify(headers);
  return (argc == 1 || Compile(headers, argv[1])) && std::cout.flush() ? 0 : 1;
}
