use super::Source::*;
use super::reading::Scope;
use super::*;
use crate::util::json::Keyed;

const NOW: Millis = 1000 * 60 * MINUTE;

/// Times are minutes from now.
fn window(percent: u8, duration: u32, resets: i64, observed: i64, source: Source) -> Reading {
    let at = |minutes: i64| Some(Time(NOW.saturating_add_signed(minutes * 60_000)));
    Reading {
        used_percentage: Some(percent),
        duration_mins: Some(duration),
        resets_at: at(resets),
        observed_at: at(observed),
        source,
        ..Reading::default()
    }
}

fn stored(readings: &[Reading]) -> Windows {
    let mut windows = Windows::default();
    for reading in readings {
        windows.merge(vec![reading.clone()], NOW);
    }
    windows
}

#[test]
fn a_reading_meets_the_stored_value_by_the_first_rule_that_fits() {
    for (first, second, percent) in [
        (BestEffort, window(90, 300, 100, -361, Authoritative), 50),
        (BestEffort, window(10, 300, 100, 0, Authoritative), 10),
        (BestEffort, window(10, 300, 100, -2, Authoritative), 50),
        (Authoritative, window(90, 300, 100, -1, BestEffort), 50),
        (Authoritative, window(90, 300, 100, 0, BestEffort), 90),
        (BestEffort, window(30, 300, 102, 0, BestEffort), 30),
        (BestEffort, window(30, 300, 101, 0, BestEffort), 50),
        (BestEffort, window(25, 300, 100, 0, BestEffort), 50),
        (BestEffort, window(90, 300, 100, -2, BestEffort), 90),
        (BestEffort, window(90, 300, -1, -2, BestEffort), 50),
    ] {
        assert_eq!(
            stored(&[window(50, 300, 100, -1, first), second.clone()]).shown(NOW)[0].used_percent,
            Some(percent),
            "{second:?}"
        );
    }
}

#[test]
fn a_reading_of_any_age_replaces_an_older_one_or_one_from_the_future() {
    for first_observed in [-900, 900] {
        let readings =
            [(50, first_observed), (60, -800)].map(|(used, at)| window(used, 10_080, 900, at, Authoritative));
        assert_eq!(stored(&readings).shown(NOW)[0].used_percent, Some(60));
    }
}

#[test]
fn a_window_with_no_reset_is_unknown_once_its_length_has_passed() {
    let windows = stored(&[Reading { resets_at: None, ..window(40, 300, 0, 0, BestEffort) }]);
    let used = [299, 300].map(|minutes| windows.shown(NOW + minutes * MINUTE)[0].used_percent);
    assert_eq!(used, [Some(40), None]);
}

#[test]
fn a_quota_is_forgotten_long_after_its_reset() {
    let mut windows = stored(&[window(40, 300, 0, 0, BestEffort).into_quota("small", "Small")]);
    for (later, count) in [(DAY, 1), (QUOTA_FORGOTTEN, 0)] {
        windows.merge(Vec::new(), NOW + later);
        assert_eq!(windows.shown(NOW + later).len(), count);
    }
}

#[test]
fn a_limit_that_is_nearly_used_warns_once_a_period() {
    let dated = |percent, resets| window(percent, 300, resets, 0, Authoritative);
    let undated = |percent| Reading { resets_at: None, ..dated(percent, 0) };
    for (readings, warnings) in [
        ([dated(89, 100), dated(90, 100), dated(100, 100)], [0, 1, 0]),
        ([dated(95, 100), dated(10, 100), dated(95, 100)], [1, 0, 0]),
        ([dated(95, 100), dated(95, 105), dated(95, 300)], [1, 0, 1]),
        ([dated(95, -1), Reading { lifted: true, ..dated(95, 100) }, dated(95, 100)], [0, 0, 1]),
        ([undated(95), undated(89), undated(95)], [1, 0, 0]),
        ([undated(95), undated(5), undated(95)], [1, 0, 1]),
    ] {
        let mut windows = Windows::default();
        let counts = readings.clone().map(|reading| {
            windows.merge(vec![reading], NOW);
            windows.take_warnings(NOW).len()
        });
        assert_eq!(counts, warnings, "{readings:?}");
    }
}

#[test]
fn a_period_that_began_early_beats_an_idle_sessions_higher_reading() {
    let idle = [window(100, 300, 60, -30, BestEffort)];
    let busy = [window(3, 300, 290, 0, BestEffort)];
    for sessions in [[&idle[..], &busy], [&busy, &idle]] {
        assert_eq!(candidates(sessions.into_iter(), NOW), busy);
    }
}

#[test]
fn a_window_is_labelled_in_the_largest_unit_that_divides_it() {
    for (minutes, label) in [(Some(10_080), "7d"), (Some(300), "5h"), (Some(90), "90m"), (Some(0), "0m"), (None, "?")] {
        assert_eq!(Reading { duration_mins: minutes, ..Reading::default() }.label(), label);
    }
}

#[test]
fn a_moved_reset_or_a_possible_refill_is_worth_asking_the_provider() {
    for (percent, resets, is_doubtful) in [(60, 100, false), (40, 100, false), (5, 100, true), (60, 200, true)] {
        let mut windows = stored(&[window(50, 300, 100, -1, BestEffort)]);
        let reading = window(percent, 300, resets, 0, BestEffort);
        assert_eq!(windows.merge(vec![reading], NOW), is_doubtful, "{percent}% until {resets}");
    }
}

#[test]
fn a_sub_cap_is_shown_only_beside_the_plain_window_of_its_length() {
    let scope = Some(Keyed(Scope { id: "large".into(), label: "Large".into() }));
    let cap = Reading { scope, ..window(40, 10_080, 900, 0, BestEffort) };
    for (plain_minutes, caps) in [(10_080, vec!["7d"]), (300, vec![])] {
        let shown = stored(&[cap.clone(), window(10, plain_minutes, 100, 0, BestEffort)]).shown(NOW);
        assert_eq!(shown.len(), 1 + caps.len());
        assert_eq!(shown.iter().filter_map(|shown| shown.sub_cap_of.as_deref()).collect::<Vec<_>>(), caps);
    }
}

#[test]
fn a_refill_is_believed_once_it_has_lasted() {
    let high = window(50, 300, 100, -1, BestEffort);
    let low = window(5, 300, 100, 0, BestEffort);
    assert_eq!(stored(&[high.clone(), low.clone()]).shown(NOW + REFILL_LASTS)[0].used_percent, Some(5));
    let earlier = window(5, 300, 100, -2, BestEffort);
    assert_eq!(stored(&[high.clone(), earlier]).shown(NOW + REFILL_LASTS)[0].used_percent, Some(50));
    assert_eq!(stored(&[high.clone(), low, high]).shown(NOW + REFILL_LASTS)[0].used_percent, Some(50));
}

#[test]
fn what_is_shown_follows_from_the_time_and_the_other_windows() {
    use Condition::*;
    for (short, long, states) in [
        ((1, 299), (50, 5040), [Ready, Normal]),
        ((80, -1), (50, 5040), [Unknown, Normal]),
        ((10, 100), (100, 60), [Blocked, Spent]),
        ((10, 100), (50, -1), [Unknown, Unknown]),
        ((10, 100), (50, -3), [Normal, Unknown]),
    ] {
        let windows =
            stored(&[window(long.0, 10_080, long.1, -5, BestEffort), window(short.0, 300, short.1, -2, BestEffort)]);
        assert_eq!(windows.shown(NOW).iter().map(|shown| shown.state).collect::<Vec<_>>(), states);
    }
    assert_eq!(stored(&[window(75, 300, 150, 0, BestEffort)]).shown(NOW)[0].pace, Some(1.5));
}

#[test]
fn a_limit_that_the_provider_stops_naming_is_lifted() {
    let mut windows = stored(&[window(10, 300, 100, -1, Authoritative), window(10, 10_080, 900, -1, Authoritative)]);
    windows.merge_complete(vec![window(11, 10_080, 900, 0, Authoritative)], NOW);
    assert_eq!(
        windows.shown(NOW).iter().map(|shown| shown.state).collect::<Vec<_>>(),
        [Condition::Lifted, Condition::Normal]
    );
}

#[test]
fn a_session_whose_shortest_window_has_reset_is_not_believed_at_all() {
    let outdated = [window(10, 300, -1, 0, BestEffort), window(99, 10_080, 900, 0, BestEffort)];
    let low = [window(20, 10_080, 900, 0, BestEffort)];
    let high = [window(30, 10_080, 900, 0, BestEffort)];
    assert_eq!(candidates([&outdated[..], &high, &low].into_iter(), NOW), high);
}
