#include "engine/step_costs.h"

#include <algorithm>

namespace rushlight {
namespace {

constexpr double kMemory = 0.98;
// Until steps of different sizes say otherwise, a row costs this share of the fixed part.
constexpr double kPriorRowShare = 0.25;
constexpr double kPriorWeight = 2;  // In squared rows.
// A step with prompts in it may last as long as this many plain ones.
constexpr double kLongestPause = 7;
constexpr int kFewestPromptRows = 8;

}  // namespace

StepCosts::Line StepCosts::fit() const {
  if (weight_ == 0) return {1, kPriorRowShare};
  const double rows = rows_ / weight_;
  const double seconds = seconds_ / weight_;
  const double prior = seconds * kPriorRowShare / (1 + kPriorRowShare * rows);
  const double slope = (rows_seconds_ - rows_ * seconds + kPriorWeight * prior) /
                       (rows_squared_ - rows_ * rows + kPriorWeight);
  const double per_row = std::clamp(slope, 0.02 * seconds / rows, 0.9 * seconds / rows);
  return {seconds - per_row * rows, per_row};
}

void StepCosts::record_replies(int rows, double seconds) {
  // A step that lost its cores for a while says nothing about the next.
  if (const Line line = fit(); weight_ > 0) {
    seconds = std::min(seconds, 2 * (line.fixed + line.per_row * rows));
  }
  weight_ = weight_ * kMemory + 1;
  rows_ = rows_ * kMemory + rows;
  seconds_ = seconds_ * kMemory + seconds;
  rows_squared_ = rows_squared_ * kMemory + rows * rows;
  rows_seconds_ = rows_seconds_ * kMemory + rows * seconds;
}

double StepCosts::break_even(int rows, double tokens) const {
  const Line line = fit();
  return line.per_row * tokens / (line.fixed + line.per_row * rows);
}

int StepCosts::rows_beside_replies() const {
  if (weight_ == 0 || prompt_row_seconds_ == 0) return 3 * kFewestPromptRows;
  const Line line = fit();
  const double rows = kLongestPause * (line.fixed + line.per_row) / prompt_row_seconds_;
  return static_cast<int>(std::clamp<double>(rows, kFewestPromptRows, 1 << 16));
}

}  // namespace rushlight
