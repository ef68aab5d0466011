#include "backend/cuda/gpu.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>

#include "backend/cuda/cuda_backend.h"
#include "backend/cuda/self_test.h"
#include "base/error.h"
#include "base/machine.h"
#include "base/on_exit.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS does not declare it.

namespace rushlight::cuda {
namespace {

namespace fs = std::filesystem;

// The module shares structs with the library, so their versions must be the same.
constexpr const char* kModuleName = "module-" RUSHLIGHT_VERSION ".so";

std::atomic<size_t> unsent_bytes[kMaxGpus];

// Beside the program or extension that holds this code, or where a system package puts it.
std::vector<fs::path> module_folders() {
  if (const std::string_view chosen = environment("RUSHLIGHT_CUDA_DIR"); !chosen.empty()) return {chosen};
  std::error_code ignored;
  Dl_info own{};
  // Only a library's name is a path. The program's is whatever it was called by.
  const bool has_path = dladdr(&unsent_bytes, &own) != 0 && own.dli_fname[0] == '/';
  const fs::path binary = fs::canonical(has_path ? own.dli_fname : "/proc/self/exe", ignored);
  if (binary.empty()) return {"/usr/lib/rushlight-cuda"};
  return {binary.parent_path() / "rushlight-cuda", "/usr/lib/rushlight-cuda"};
}

fs::path find_module() {
  std::string tried;
  for (const fs::path& folder : module_folders()) {
    if (std::error_code ignored; fs::exists(folder / kModuleName, ignored))
      return fs::absolute(folder / kModuleName);
    tried += (tried.empty() ? "" : " or ") + folder.string();
  }
  fail("the CUDA module is not installed: there is no {} in {}; install rushlight-cuda, or run `make cuda`",
       kModuleName, tried);
}

// The module stays loaded, as CUDA does.
Driver* open_driver(const fs::path& module, int index) {
  void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library ? dlsym(library, "rushlight_open_cuda") : nullptr;
  if (!entry) fail("the CUDA module needs NVIDIA's driver and cuBLAS: {}", dlerror());
  return reinterpret_cast<decltype(&rushlight_open_cuda)>(entry)(index);
}

// What a program writes to its standard output.
std::string output_of(std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  int ends[2];
#ifdef __linux__
  if (pipe2(ends, O_CLOEXEC) != 0) fail_with_errno("cannot make a pipe");
#else
  if (pipe(ends) != 0) fail_with_errno("cannot make a pipe");
#endif
  const OnExit close_pipe([&] { close(ends[0]); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) fail("cannot run {}: {}", command[0], std::generic_category().message(error));

  std::string output;
  char buffer[256];
  for (ssize_t count = -1; count != 0;) {
    count = read(ends[0], buffer, sizeof buffer);
    if (count < 0 && errno != EINTR) break;
    if (count > 0) output.append(buffer, count);
  }
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return output;
}

// The probe's last line is "ok FREE_BYTES NAME", or says what is wrong.
Gpu ask_probe(const fs::path& module, int index) {
  std::istringstream output(output_of({module.parent_path() / "probe", module, std::to_string(index)}));
  std::string last = "its self-test crashed or took over a minute";
  for (std::string line; std::getline(output, line);) last = line;
  if (!last.starts_with("ok ")) throw Error(last);
  Gpu gpu{module, index};
  std::istringstream fields(last.substr(3));
  std::getline(fields >> gpu.free_bytes >> std::ws, gpu.name);
  return gpu;
}

}  // namespace

Gpu Gpu::examine(const fs::path& module, int index) {
  Gpu gpu{module, index};
  self_test(*gpu.make_backend(1));
  const Driver::Properties properties = std::unique_ptr<Driver>(open_driver(module, index))->properties();
  gpu.name = properties.name;
  gpu.free_bytes = properties.free_bytes;
  return gpu;
}

// A process that has started CUDA cannot hand it to a child, so until then another process does the looking.
Gpu Gpu::find(int index) {
  Gpu gpu = gpu_started() ? examine(find_module(), index) : ask_probe(find_module(), index);
  gpu.free_bytes -= std::min<std::uint64_t>(gpu.free_bytes, unsent_bytes[index]);
  return gpu;
}

std::unique_ptr<Backend> Gpu::make_backend(int threads) const {
  return make_cuda_backend(std::bind_front(open_driver, module, index), threads, unsent_bytes[index]);
}

}  // namespace rushlight::cuda
