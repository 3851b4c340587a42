"""The words in headers and cells by which a draft guesses what a column is."""

ID = r"\b(id|key|nr|no|number|case|fall)\b|nummer|kennung"
PERSON = r"person|client|customer|kunde|svnr"
DAY = r"regist|vormerk|zugang|meld|screen|claim|appl|start|beginn|created|^dat(e|um)$"
CALENDAR = (
    r"\b(date|datum|day|tag|weekday|wochentag|week|woche|kw|month|monat|quarter|quartal|year|jahr"
    r"|period|cohort|time|timestamp|zeit)$"
)
BIRTH = r"birth|\bdob\b|geburt"
OUTCOME = r"outcome|label|target|re ?employ|rehired|recid|default|success|erfolg|ergebnis|^y$"
SCORE = r"score|prob|risk|chance|predict|prognose|\bpred\b"
DECISION = (
    r"decision|decid|predict|\bpred\b|select|chosen|admit|approv|accept|grant|flag|refer|hired|"
    r"reject|denied|refus|abgelehnt|invit|shortlist|offer|action|entscheid|bewillig|amas|segment"
)
SELECTED = r"approv|accept|admit|grant|hired|select|flag|bewillig"
REFUSAL = r"reject|denied|refus|declin|abgelehnt"
AGE = r"\b(age|alter)\b"
GROUP = (
    rf"gender|\bsex\b|geschlecht|\brace\b|ethni|citizen|national|staats|migra|religio|{AGE}|"
    r"altersgruppe|disab|impair|behinder|beeinträcht|care dut|betreuungspf"
)
USUAL_REFERENCE = r"(?<!non )\b(male|man|men|white|caucasian|native|mann|männlich|inländer)\b"
INDICATOR = (
    rf"{USUAL_REFERENCE}|\b(female|wom[ae]n|frau|weiblich|black|african|hispanic|latin[oax]|asian"
    r"|white|indigenous|minority|foreign\w*|ausländ\w*|refugee|veteran|pregnant)\b"
)
"""A column of yes and no with such a header is a group."""
CODE = (
    r"code|\b(type?|class|categ\w*|kategorie|group|gruppe|status|office|branch|agency|region|"
    r"district|bezirk|state|county|zip|plz|sector|industry|occupation|beruf|rgs|nace|isco|site)\b"
)
PLACE = (
    r"\b(office|branch|agency|job ?cent(re|er)|site|region|district|rgs|geschäftsstelle|standort|"
    r"bezirk)\b"
)
NO_PLACE = r"typ|class|rate|size"
UNKNOWN = (
    r"unknown|unbekannt|undisclosed|unspecified|declined|refused|other|sonstige\w*|keine angabe|"
    r"(not|no|prefer not|ohne|nicht) .+|.*not (provided|available|applicable)|"
    r"-\d+|9+|u|pending|open|offen"
)
"""Such a value is never the reference."""
AMAS_IN_GERMAN = {
    "gender": "geschlecht|sex",
    "age": "alter",
    "citizenship": "staatsbürgerschaft|staatsangehörigkeit|staatengruppe",
    "education": "ausbildung|bildung",
    "care_duties": "betreuungspflicht(en)?",
    "health_impairment": "beeinträchtigt|(gesundheitliche )?beeinträchtigung",
    "occupation": "beruf(sgruppe)?",
    "region_type": "rgs typ|regionstyp",
    "prior_cases": "geschäftsfälle",
    "measures": "massnahmen?",
}
