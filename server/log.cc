#include "server/log.h"

#include <fmt/chrono.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "core/tensor/error.h"

namespace linalg {
namespace {

thread_local LogFields current_fields;  // spdlog has no other way to give them to its formatter.

std::string TimeOf(const spdlog::details::log_msg& entry) {
  const auto milliseconds =
      std::chrono::duration_cast<std::chrono::milliseconds>(entry.time.time_since_epoch()).count();
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(milliseconds / 1000), milliseconds % 1000);
}

std::string AsText(const std::string& time, const std::string& level, const std::string& message) {
  std::string line = fmt::format("{} [{}] ", time, level);
  for (const char letter : message) {
    line += absl::ascii_iscntrl(letter) ? fmt::format("\\x{:02x}", letter) : std::string(1, letter);
  }
  for (const auto& [name, value] : current_fields) line += fmt::format(" {}={}", name, Quoted(value));
  return line;
}

std::string AsJson(const std::string& time, const std::string& level, const std::string& message) {
  nlohmann::ordered_json entry = {{"time", time}, {"level", level}, {"message", message}};
  for (const auto& [name, value] : current_fields) entry[name] = value;
  return entry.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

class Formatter final : public spdlog::formatter {
 public:
  explicit Formatter(bool json) : json_(json) {}

  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& destination) override {
    const auto level = spdlog::level::to_string_view(entry.level);
    const std::string line = (json_ ? AsJson : AsText)(TimeOf(entry), {level.data(), level.size()},
                                                       {entry.payload.data(), entry.payload.size()});
    fmt::format_to(std::back_inserter(destination), "{}\n", line);
  }

  std::unique_ptr<spdlog::formatter> clone() const override { return std::make_unique<Formatter>(json_); }

 private:
  const bool json_;
};

}  // namespace

void StartLog(const Settings& settings) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("linalgd"));
  spdlog::set_formatter(std::make_unique<Formatter>(settings.log_format == "json"));
  spdlog::set_level(spdlog::level::from_str(settings.log_level));
}

void ReportFatal(const Settings& settings, const std::string& message) {
  if (settings.log_format != "json") return fmt::print(stderr, "{}\n", message);
  spdlog::set_level(spdlog::level::critical);
  spdlog::critical("{}", message);
}

void LogWithFields(spdlog::level::level_enum level, const std::string& message, LogFields fields) {
  current_fields = std::move(fields);
  spdlog::log(level, "{}", message);
  current_fields.clear();
}

}  // namespace linalg
