"""Full references for the works that a methods paragraph can cite."""

import re

# Each key is the citation as it stands in the text, without its brackets.
WORKS = {
    "Cheng & Sabes 2006": "Cheng, S., & Sabes, P. N. (2006). Modeling sensorimotor learning with "
    "linear dynamical systems. Neural Computation.",
    "Chung et al. 2013": "Chung, Y., Rabe-Hesketh, S., Dorie, V., Gelman, A., & Liu, J. (2013). A "
    "nondegenerate penalized likelihood estimator for variance parameters in multilevel models. "
    "Psychometrika, 78(4), 685–709.",
    "Delattre et al. 2014": "Delattre, M., Lavielle, M., & Poursat, M.-A. (2014). A note on BIC in "
    "mixed-effects models. Electronic Journal of Statistics, 8(1), 456–475.",
    "Ghahramani, Wolpert & Jordan 1997": "Ghahramani, Z., Wolpert, D. M., & Jordan, M. I. (1997). "
    "Computational models of sensorimotor integration. In P. G. Morasso & V. Sanguineti (Eds.), "
    "Self-organization, computational maps and motor control (pp. 117–147). North-Holland.",
    "Haith & Vijayakumar n.d.": "Haith, A., & Vijayakumar, S. (n.d.). A Bayesian model of "
    "multi-modal visuomotor adaptation [Poster]. School of Informatics, University of Edinburgh.",
    "Herzfeld, Vaswani, Marko & Shadmehr 2014": "Herzfeld, D. J., Vaswani, P. A., Marko, M. K., & "
    "Shadmehr, R. (2014). A memory of errors in sensorimotor learning. Science, 345(6202), "
    "1349–1353.",
    "Holm 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics, 6(2), 65–70.",
    "Kalman 1960": "Kalman, R. E. (1960). A new approach to linear filtering and prediction "
    "problems. Journal of Basic Engineering, 82(1), 35–45.",
    "Körding et al. 2007": "Körding, K. P., Beierholm, U., Ma, W. J., Quartz, S., Tenenbaum, "
    "J. B., & Shams, L. (2007). Causal inference in multisensory perception. PLoS ONE, 2(9), e943.",
    "Körding, Tenenbaum & Shadmehr 2007": "Körding, K. P., Tenenbaum, J. B., & Shadmehr, R. "
    "(2007). The dynamics of memory as a consequence of optimal adaptation to a changing body. "
    "Nature Neuroscience, 10(6), 779–786.",
    "Kraft 1988": "Kraft, D. (1988). A software package for sequential quadratic programming "
    "(Technical Report DFVLR-FB 88-28). DLR German Aerospace Center.",
    "Lewandowski et al. 2009": "Lewandowski, D., Kurowicka, D., & Joe, H. (2009). Generating "
    "random correlation matrices based on vines and extended onion method. Journal of Multivariate "
    "Analysis, 100(9), 1989–2001.",
    "Liu et al. 2026": "Liu, S., Holland, T., Ma, W. J., & Acerbi, L. (2026). Distilling noise "
    "characteristics and prior expectations in multisensory causal inference. PLOS Computational "
    "Biology, 22(5), e1014251.",
    "Louis 1982": "Louis, T. A. (1982). Finding the observed information matrix when using the EM "
    "algorithm. Journal of the Royal Statistical Society, Series B, 44(2), 226–233.",
    "MacKinnon & White 1985": "MacKinnon, J. G., & White, H. (1985). Some heteroskedasticity-"
    "consistent covariance matrix estimators with improved finite sample properties. Journal of "
    "Econometrics, 29(3), 305–325.",
    "Maris & Oostenveld 2007": "Maris, E., & Oostenveld, R. (2007). Nonparametric statistical "
    "testing of EEG- and MEG-data. Journal of Neuroscience Methods, 164(1), 177–190.",
    "McDougle, Bond & Taylor 2015": "McDougle, S. D., Bond, K. M., & Taylor, J. A. (2015). "
    "Explicit and implicit processes constitute the fast and slow processes of sensorimotor "
    "learning. Journal of Neuroscience, 35, 9568–9579.",
    "Penny et al. 2010": "Penny, W. D., Stephan, K. E., Daunizeau, J., Rosa, M. J., Friston, "
    "K. J., Schofield, T. M., & Leff, A. P. (2010). Comparing families of dynamic causal models. "
    "PLoS Computational Biology, 6(3), e1000709.",
    "Rigoux et al. 2014": "Rigoux, L., Stephan, K. E., Friston, K. J., & Daunizeau, J. (2014). "
    "Bayesian model selection for group studies - revisited. NeuroImage, 84, 971–985.",
    "Shaby 2014": "Shaby, B. A. (2014). The open-faced sandwich adjustment for MCMC using "
    "estimating functions. Journal of Computational and Graphical Statistics, 23(3), 853–876.",
    "Smith, Ghazizadeh & Shadmehr 2006": "Smith, M. A., Ghazizadeh, A., & Shadmehr, R. (2006). "
    "Interacting adaptive processes with different timescales underlie short-term motor learning. "
    "PLoS Biology, 4(6), e179.",
    "Stephan et al. 2009": "Stephan, K. E., Penny, W. D., Daunizeau, J., Moran, R. J., & Friston, "
    "K. J. (2009). Bayesian model selection for group studies. NeuroImage, 46(4), 1004–1017.",
    "Storn & Price 1997": "Storn, R., & Price, K. (1997). Differential evolution: A simple and "
    "efficient heuristic for global optimization over continuous spaces. Journal of Global "
    "Optimization, 11(4), 341–359.",
    "Tsay, Kim, Haith & Ivry 2022": "Tsay, J. S., Kim, H., Haith, A. M., & Ivry, R. B. (2022). "
    "Understanding implicit sensorimotor adaptation as a process of proprioceptive re-alignment. "
    "eLife, 11, e76639.",
    "Vehtari et al. 2017": "Vehtari, A., Gelman, A., & Gabry, J. (2017). Practical Bayesian model "
    "evaluation using leave-one-out cross-validation and WAIC. Statistics and Computing, 27(5), "
    "1413–1432.",
    "Vehtari et al. 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. "
    "(2021). Rank-normalization, folding, and localization: An improved R-hat for assessing "
    "convergence of MCMC. Bayesian Analysis, 16(2), 667–718.",
    "Wagenmakers et al. 2004": "Wagenmakers, E.-J., Ratcliff, R., Gomez, P., & Iverson, G. J. "
    "(2004). Assessing model mimicry using the parametric bootstrap. Journal of Mathematical "
    "Psychology, 48(1), 28–50.",
    "Wei & Körding 2009": "Wei, K., & Körding, K. P. (2009). Relevance of error: What drives motor "
    "adaptation? Journal of Neurophysiology, 101(2), 655–664.",
    "Zhang, Wang, Zhang, Nie & Wei 2024": "Zhang, Z., Wang, H., Zhang, T., Nie, Z., & Wei, K. "
    "(2024). Perceptual error based on Bayesian cue combination drives implicit motor adaptation. "
    "eLife, 13, RP94608.",
}


def as_citation(source: str) -> str:
    """A built-in model's source, with every work cited by author and year."""
    dated = re.sub(r"(Haith & Vijayakumar)[^(]*\(poster\)", r"\1 (n.d.)", source)
    return dated.replace("Koerding", "Körding")


def cited_in(text: str) -> list[str]:
    """The full reference of each known work that the text cites."""
    plain = text.replace("(", "")
    return [reference for citation, reference in WORKS.items() if citation in plain]
