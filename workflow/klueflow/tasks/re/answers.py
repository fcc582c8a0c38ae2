from klueflow.answers.form import LabelForm


class ReForm(LabelForm):
    keeps_probabilities = True
    usual_order = "listed"


FORM = ReForm
