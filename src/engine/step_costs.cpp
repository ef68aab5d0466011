#include "engine/step_costs.h"

#include <algorithm>
#include <cmath>

namespace rushlight {
namespace {

constexpr double kMemory = 0.98;
// Until steps of different sizes say otherwise, four rows take as long to multiply as the weights to read.
constexpr double kPriorRowShare = 1.0 / (4 * 4);
constexpr double kPriorWeight = 50;  // In squares of x.
// A step with prompts in it may last as long as this many plain ones.
constexpr double kLongestPause = 5;
constexpr int kFewestPromptRows = 8;

}  // namespace

double StepCosts::expected_seconds(int rows) const {
  if (weight_ == 0) return std::sqrt(1 + kPriorRowShare * rows * rows);
  const double x = x_ / weight_;
  const double y = y_ / weight_;
  const double prior = y * kPriorRowShare / (1 + kPriorRowShare * x);
  const double slope = std::clamp((xy_ - x_ * y + kPriorWeight * prior) / (xx_ - x_ * x + kPriorWeight),
                                  0.01 * y / x, 0.95 * y / x);
  return std::sqrt(y + slope * (rows * rows - x));
}

void StepCosts::record_replies(int rows, double seconds) {
  // A step that lost its cores for a while says nothing about the next.
  if (weight_ > 0) seconds = std::min(seconds, 1.5 * expected_seconds(rows));
  const double x = rows * rows;
  const double y = seconds * seconds;
  weight_ = weight_ * kMemory + 1;
  x_ = x_ * kMemory + x;
  y_ = y_ * kMemory + y;
  xx_ = xx_ * kMemory + x * x;
  xy_ = xy_ * kMemory + x * y;
}

double StepCosts::break_even(int rows, double tokens) const {
  return tokens * (expected_seconds(rows + 1) / expected_seconds(rows) - 1);
}

int StepCosts::rows_beside_replies() const {
  if (weight_ == 0 || prompt_row_seconds_ == 0) return 3 * kFewestPromptRows;
  const double rows = kLongestPause * expected_seconds(1) / prompt_row_seconds_;
  return static_cast<int>(std::clamp<double>(rows, kFewestPromptRows, 1 << 16));
}

}  // namespace rushlight
