#include "journal/record.hpp"

namespace sr {

Totals RunRecord::totals() const {
  Totals totals;
  for (const Result& result : results) {
    if (result.status() == Status::Passed) ++totals.passed;
    if (result.status() == Status::Failed) ++totals.failed;
    if (result.status() == Status::Skipped) ++totals.skipped;
    if (result.status() == Status::NotRun) ++totals.not_run;
    if (result.verdict.cause == Cause::Flaky) ++totals.flaky;
    if (result.is_helper && result.status() == Status::Passed) ++totals.helpers;
  }
  return totals;
}

}  // namespace sr
