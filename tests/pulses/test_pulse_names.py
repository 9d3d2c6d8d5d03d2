import math

import pytest

from prisim.pulses.fields import meaning_of
from prisim.pulses.units import factor

NAMES = {
    ("time", 1): "toa_us|TOA_US|ToA us|toaUs|TOA (µs)|toa_μs|TOA [usec]|TOA/us|TOA in us|TOA（us）",
    ("time", 1e6): "TOA(s)|Pulse Start Time (s)|time_s|Time of Arrival (TOA) [sec]|t_seconds",
    ("time", 1e-3): "timestamp_ns|TOANS|arrival_time (nanoseconds)",
    ("time", 0.0125): "TOA (12.5 ns)|toa_12.5ns|TOA (x12.5ns)",
    ("time", None): "TOA|times|TOAs|timestamps|toa_ticks|TOA (fortnights)|t|TOA (0 ns)",
    ("pri", 1e3): "pri_ms|PRI (ms)|Pulse Repetition Interval (ms)|dTOA_ms",
    ("rf", 1e-6): "Frequency (Hz)|freq_hz",
    ("rf", 1): "RF(MHz)|rf_mhz|RFMHz|Center Frequency [MHZ]",
    ("pw", 1): "PW [µs]|PW [ΜS]|pulse_width_us|PulseWidthUs|Pulse Duration (us)",
    ("pw", None): "PulseWidth|pws|durations",
    ("aoa", 1): "AoA (°)|DOA°|azimuth_deg|Bearing (degrees)",
    ("aoa", 180 / math.pi): "aoa_rad",
    ("aoa", None): "DOA",
    ("amplitude", 1): "amplitude_db|PA (dBm)|Pulse Amplitude (dBFS)",
    ("amplitude", None): "Amplitude (V)|amps",
    (None, None): "toa_error_us|rf_std|mean_pri_us|Width (MHz)|rise_time_ns|toa_2_ns|PRF (Hz)|",
}


@pytest.mark.parametrize(("key", "size"), NAMES)
def test_names_give_the_field_and_its_unit(key, size):
    for name in NAMES[key, size].split("|"):
        field, _, unit = meaning_of(name)
        found = factor(unit, field.unit) if field and unit else None
        assert (field and field.key, found and float(found)) == (key, pytest.approx(size)), name
