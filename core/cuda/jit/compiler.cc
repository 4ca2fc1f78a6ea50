#include "core/cuda/jit/compiler.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <array>
#include <chrono>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/tensor/error.h"

namespace linalg::cuda::jit {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kLongestCompile{30};

// Without contraction, an element-wise chain gives the bits that its steps would.
constexpr std::array kOptions = {"--std=c++20", "--fmad=false", "--device-as-default-execution-space", "--minimal",
                                 "--disable-warnings"};

struct Header {
  const char* name;
  const char* text;
};

const std::vector<Header>& Headers() {
  static const std::vector<Header> kHeaders = [] {
    std::vector<Header> headers = {
#include "jit_headers.inc"
    };
    for (const char* name : {"cmath", "complex", "cstdint", "limits", "numbers", "type_traits", "thrust/complex.h",
                             "core/tensor/dtype.h"}) {
      headers.push_back({name, R"(#include "core/cuda/jit/device/standard.cuh")"});
    }
    return headers;
  }();
  return kHeaders;
}

struct Patience {
  static int IsOver(void* payload, void* /*reserved*/) {
    const auto& patience = *static_cast<const Patience*>(payload);
    return patience.stop.stop_requested() || Clock::now() > patience.deadline ? 1 : 0;
  }

  std::stop_token stop;
  Clock::time_point deadline = Clock::now() + kLongestCompile;
};

}  // namespace

#define LINALG_NVRTC_FUNCTIONS(ROW) \
  ROW(nvrtcVersion)                 \
  ROW(nvrtcCreateProgram)           \
  ROW(nvrtcDestroyProgram)          \
  ROW(nvrtcSetFlowCallback)         \
  ROW(nvrtcCompileProgram)          \
  ROW(nvrtcGetProgramLogSize) ROW(nvrtcGetProgramLog) ROW(nvrtcGetCUBINSize) ROW(nvrtcGetCUBIN) ROW(nvrtcGetErrorString)

struct Compiler::Library {
#define LINALG_ROW(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  LINALG_NVRTC_FUNCTIONS(LINALG_ROW)
#undef LINALG_ROW
};

absl::StatusOr<std::unique_ptr<Compiler>> Compiler::Open(int architecture) {
  const std::string file = fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000);
  void* const handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);         // It stays loaded.
  if (handle == nullptr) return Error(Reason::kInternal, "{}", dlerror());  // NOLINT(concurrency-mt-unsafe)
  std::unique_ptr<Compiler> compiler(new Compiler);
  Library& library = *(compiler->library_ = std::make_unique<Library>());
#define LINALG_ROW(name)                                                    \
  library.name = reinterpret_cast<decltype(&::name)>(dlsym(handle, #name)); \
  if (library.name == nullptr) return Error(Reason::kInternal, "{} is too old to have {}", file, #name);
  LINALG_NVRTC_FUNCTIONS(LINALG_ROW)
#undef LINALG_ROW
  int major = 0;
  int minor = 0;
  library.nvrtcVersion(&major, &minor);
  compiler->name_ = fmt::format("NVRTC {}.{}", major, minor);
  compiler->target_ = fmt::format("--gpu-architecture=sm_{}", architecture);
  compiler->identity_ = fmt::format("{} {} {}", compiler->name_, compiler->target_, fmt::join(kOptions, " "));
  for (const Header& header : Headers()) compiler->identity_ += header.text;
  return compiler;
}

Compiler::~Compiler() = default;

absl::StatusOr<std::string> Compiler::Compile(const std::string& source, const std::stop_token& stop) const {
  const Library& nvrtc = *library_;
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : Headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(target_.c_str());

  nvrtcProgram program = nullptr;
  nvrtcResult result = nvrtc.nvrtcCreateProgram(&program, source.c_str(), "group.cu", static_cast<int>(names.size()),
                                                texts.data(), names.data());
  if (result != NVRTC_SUCCESS) return Error(Reason::kInternal, "{}", nvrtc.nvrtcGetErrorString(result));
  const absl::Cleanup destroy = [&] { nvrtc.nvrtcDestroyProgram(&program); };
  Patience patience{stop};
  nvrtc.nvrtcSetFlowCallback(program, Patience::IsOver, &patience);
  result = nvrtc.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());

  const bool is_compiled = result == NVRTC_SUCCESS;
  size_t size = 0;
  (is_compiled ? nvrtc.nvrtcGetCUBINSize : nvrtc.nvrtcGetProgramLogSize)(program, &size);
  std::string output(size, '\0');
  (is_compiled ? nvrtc.nvrtcGetCUBIN : nvrtc.nvrtcGetProgramLog)(program, output.data());
  if (is_compiled) return output;
  return Error(Reason::kInternal, "{}: {:.1000}", nvrtc.nvrtcGetErrorString(result), output.c_str());
}

}  // namespace linalg::cuda::jit
