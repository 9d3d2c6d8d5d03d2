import numpy as np
import pytest
from scipy import integrate, stats

from prisim.emitters.identification.drift import convert_chi_squared_to_z, convert_student_to_z


@pytest.mark.parametrize("dof", [1.5, 6, 50])
@pytest.mark.parametrize("t", [0, 0.5, 4, 1000])
def test_a_z_score_is_as_improbable_as_its_t(t, dof):
    assert stats.norm.logsf(convert_student_to_z(t, dof)) == pytest.approx(stats.t.logsf(t, dof))


def test_an_absurd_t_has_a_finite_z_score():
    assert convert_student_to_z(1e60, 50) == pytest.approx(37.5, abs=0.1)


@pytest.mark.parametrize("dof", [1, 2, 33, 999])
@pytest.mark.parametrize("above_mean", [3, 100, 1400, 1600, 4000, 1e6])
def test_a_z_score_is_as_improbable_as_its_chi_squared_even_past_underflow(dof, above_mean):
    start, log_density = dof + above_mean, stats.chi2(dof).logpdf
    area, _ = integrate.quad(lambda x: np.exp(log_density(start + x) - log_density(start)), 0, 500)
    z = convert_chi_squared_to_z(start, dof)
    assert stats.norm.logsf(z) == pytest.approx(log_density(start) + np.log(area))


def test_a_better_fit_than_usual_is_no_deviation():
    assert convert_chi_squared_to_z(0, 33) == convert_chi_squared_to_z(30, 33) == 0
